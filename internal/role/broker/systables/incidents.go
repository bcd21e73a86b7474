package systables

import (
	"context"
	"encoding/json"
	"math"

	"github.com/ogham-db/ogham/internal/alert"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

func init() {
	schema := append(columns("id alert facets cause summary"), types.Field{Name: "value", Type: types.Double},
		types.Field{Name: "opened_at", Type: types.Timestamp}, types.Field{Name: "closed_at", Type: types.Timestamp}, types.Field{Name: "closed_because", Type: types.String})
	definitions = append(definitions, definition{plan.SystemSchema, "incidents", schema, (*Source).listIncidents})
}

func (s *Source) listIncidents(ctx context.Context, add addRow) error {
	incidents, err := alert.Incidents(ctx, s.Catalog, s.Caller, metadata.IncidentFilter{}, math.MaxInt)
	for _, i := range incidents {
		var value, closed any
		if i.Value != nil {
			value = *i.Value
		}
		if !i.ClosedAt.IsZero() {
			closed = i.ClosedAt.UnixMilli()
		}
		facets, _ := json.Marshal(i.Facets) // it holds only text
		add(i.ID, i.Alert, string(facets), i.Cause, i.Summary, value, i.OpenedAt.UnixMilli(), closed, orNull(i.ClosedBecause))
	}
	return err
}
