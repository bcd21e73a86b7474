package monitor

import (
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// Query is a query that has ended.
type Query struct {
	Tenant       metadata.Tenant
	ID, Identity string
	Language     string
	Text         string
	Table        string // the first that it named, unless it named a monitoring table
	Started      time.Time
	Took         time.Duration
	Rows         int64
	Failure      error
}

// queryRow has no nulls, so that every column exists from the first record on.
type queryRow struct {
	TimeMillis int64   `json:"__time"`
	Server     string  `json:"server"`
	ID         string  `json:"id"`
	Identity   string  `json:"identity"`
	Language   string  `json:"language"`
	Table      string  `json:"datasource"`
	Text       string  `json:"query"`
	Outcome    string  `json:"outcome"`
	Error      string  `json:"error"`
	Millis     float64 `json:"duration_ms"`
	Rows       int64   `json:"result_rows"`
}

func (q Query) row(server string) queryRow {
	row := queryRow{
		TimeMillis: q.Started.UnixMilli(), Server: server, ID: q.ID, Identity: q.Identity, Language: q.Language, Table: q.Table,
		Text: q.Text, Outcome: outcomeOf(q.Failure), Millis: float64(q.Took.Microseconds()) / 1000, Rows: q.Rows,
	}
	if q.Failure != nil {
		row.Error = q.Failure.Error()
	}
	// An error may repeat a secret, also one that lay in a parameter or past the end of a clipped text.
	isClipped := len(row.Text) == MaxTextBytes
	if isClipped || metadata.MayHoldSecret(row.Text) || metadata.MayHoldSecret(row.Error) {
		row.Text, row.Error = metadata.PublicSQL(row.Text), ""
	}
	if isClipped && row.Text == q.Text {
		row.Text += "…"
	}
	row.Error = clip(row.Error)
	return row
}

func outcomeOf(err error) string {
	if err == nil {
		return "ok"
	}
	switch errs.KindOf(err) {
	case errs.BadRequest, errs.NotFound, errs.Conflict, errs.Unsupported:
		return "invalid"
	case errs.ResourceLimit, errs.Overloaded:
		return "limited"
	case errs.Timeout:
		return "timeout"
	case errs.Canceled:
		return "canceled"
	default:
		return "failed"
	}
}

// Source is where some of a table's rows come from.
type Source struct {
	Tenant metadata.Tenant `json:"-"`
	Table  string          `json:"datasource"`
	Kind   string          `json:"kind"`   // push, stream or batch
	Name   string          `json:"source"` // of the supervisor or task
}

// Amounts is what a source gave, and how far behind it was.
type Amounts struct {
	Stored     int64 `json:"rows_stored"`
	Rejected   int64 `json:"rows_rejected"`
	Filtered   int64 `json:"rows_filtered"`
	LagRecords int64 `json:"lag_records"`
	LagMillis  int64 `json:"lag_ms"`
}

func (a Amounts) plus(b Amounts) Amounts {
	return Amounts{a.Stored + b.Stored, a.Rejected + b.Rejected, a.Filtered + b.Filtered, a.LagRecords + b.LagRecords, max(a.LagMillis, b.LagMillis)}
}

type ingestionRow struct {
	TimeMillis int64  `json:"__time"`
	Server     string `json:"server"`
	Source
	Amounts
}
