package queryapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/api/queryapi/results"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/ingest/statement"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
)

// Limits on the rows in a report. All of them are at the statement's results.
const (
	maxReportRows  = 100_000
	maxReportBytes = 32 << 20
)

// TaskPayload answers for the payload of a task that runs a statement.
func (a *API) TaskPayload(r *api.Request) (any, error) {
	s, err := a.find(r)
	s.spec.SQL = metadata.PublicSQL(s.spec.SQL)
	if s.spec.ReadsExternal {
		s.spec.Parameters = nil // any of them may be a password
	}
	return object{"task": s.ID, "payload": s.spec}, err
}

// TaskReports answers for the reports of a task that runs a statement.
func (a *API) TaskReports(r *api.Request) (any, error) {
	s, err := a.find(r)
	if err != nil {
		return nil, err
	}
	status := object{
		"status": s.Status(), "startTime": chrono.FormatISO(max(s.StartedMillis, s.CreatedMillis)), "durationMs": max(s.DurationMillis(), 0),
		"pendingTasks": types.FromBool(s.State == metadata.TaskPending), "runningTasks": types.FromBool(s.State == metadata.TaskRunning),
		"workers": object{}, "warnings": append([]object{}, s.warnings()...),
	}
	payload := object{"status": status, "stages": []any{}, "counters": object{}, "rowStats": s.Report.Rows}
	switch kept := s.report.Results; {
	case s.State == metadata.TaskFailed:
		status["errorReport"] = s.fault(s.errorCode(), s.Failure)
	case s.State != metadata.TaskSuccess:
	case kept != nil && !a.expired(kept):
		if payload["results"], err = a.reportResults(r, kept); err != nil {
			return nil, err
		}
	case kept == nil:
		payload["rowsWritten"], payload["rowsRemoved"], payload["files"] = s.report.Rows, s.Report.RowsRemoved, s.report.Files
		n := s.Report.Segments
		status["segmentLoadWaiterStatus"] = object{
			"state": "SUCCESS", "totalSegments": n, "usedSegments": n, "precachedSegments": n, "onDemandSegments": 0, "pendingSegments": 0, "unknownSegments": 0,
		}
	}
	return object{"multiStageQuery": object{"type": "multiStageQuery", "taskId": s.ID, "payload": payload}}, nil
}

func (s submitted) fault(code, message string) object {
	return object{"taskId": s.ID, "host": s.Worker, "error": object{"errorCode": code, "errorMessage": message}}
}

func (s submitted) warnings() (warnings []object) {
	for _, reject := range s.Report.Rejects {
		warnings = append(warnings, s.fault("CannotParseExternalData", reject.Origin+": "+reject.Reason))
	}
	if escaped := s.report.EscapedCells; escaped > 0 {
		warnings = append(warnings, s.fault("FormulasEscaped", fmt.Sprintf(
			"%d cells that a spreadsheet would run as formulas start with an added apostrophe; for exact text, set escapeFormulas to false or export AS PARQUET", escaped)))
	}
	return warnings
}

func (a *API) reportResults(r *api.Request, kept *statement.Results) (object, error) {
	var signature []object
	var sqlTypes []string
	for _, field := range kept.Columns {
		signature, sqlTypes = append(signature, object{"name": field.Name, "type": field.Type.Native()}), append(sqlTypes, results.SQLTypeName(field.Type))
	}
	rows, cut, err := a.firstRows(r, kept, maxReportRows)
	return object{"signature": signature, "sqlTypeNames": sqlTypes, "results": rows, "resultsTruncated": cut}, err
}

var errEnoughRows = errors.New("enough rows")

// firstRows prints rows as Druid's reports have them: as arrays, with times in milliseconds.
func (a *API) firstRows(r *api.Request, kept *statement.Results, room int) (_ json.RawMessage, cut bool, err error) {
	columns := slices.Clone(kept.Columns)
	for i, field := range columns {
		if field.Type.IsTime() {
			columns[i].Type = types.Long
		}
	}
	format, _ := results.Named("array")
	printer := results.NewPrinter(format, columns, results.Options{Zone: chrono.UTC})
	text := printer.Begin(nil)
	for page := 0; page < len(kept.Pages) && err == nil; page++ {
		err = kept.Read(r.Context(), a.tasks.Runner.Store, page, func(arena *vector.Arena, batch vector.Batch) error {
			if room == 0 || len(text) > maxReportBytes {
				return errEnoughRows
			}
			count := min(room, batch.Len)
			if text, room = printer.Rows(text, arena, batch.Slice(arena, 0, count)), room-count; count < batch.Len {
				return errEnoughRows
			}
			return nil
		})
	}
	if errors.Is(err, errEnoughRows) {
		return printer.End(text), true, nil
	}
	return printer.End(text), false, err
}
