package monitor

import (
	"slices"
	"strings"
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
	// A secret is always quoted or in a comment, and an error may repeat it.
	if mayHoldSecret(row.Text) || mayHoldSecret(row.Error) {
		row.Text, row.Error = row.Text[:strings.IndexAny(row.Text+"'", `'"-/#`)]+"…", ""
	} else if len(row.Text) == MaxTextBytes { // what the error quotes may lie in the part that was not seen
		row.Text, row.Error = row.Text+"…", ""
	}
	row.Error = clip(row.Error)
	return row
}

// secretSigns do not depend on parsing, since a statement with a slip in it holds the same secrets.
var secretSigns = []string{"extern", "uris", "connecturi", "password", "secret", "credential", "accesskey", "authorization"}

func mayHoldSecret(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(secretSigns, func(sign string) bool { return strings.Contains(text, sign) })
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
