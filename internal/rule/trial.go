package rule

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/command"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// A dry run looks at so many of the newest events of so many tables, and shows so many of them.
const (
	trialEvents   = 1000
	trialTables   = 20
	trialExamples = 20
)

// Trial is what a rule would do to recent events.
type Trial struct {
	Examined int64     `json:"examined"`
	Matched  int64     `json:"matched"`
	Failed   int64     `json:"failed"`
	Examples []Example `json:"examples"`
}

// Example is an event that a rule would change, drop or fail on, or a row that it would write.
type Example struct {
	Table  string          `json:"table"`
	Before json.RawMessage `json:"before"`
	After  json.RawMessage `json:"after"`
	Error  string          `json:"error,omitempty"`
}

var trialColumns = types.Schema{
	{Name: "examined", Type: types.Long}, {Name: "matched", Type: types.Long}, {Name: "failed", Type: types.Long},
	{Name: "table", Type: types.String}, {Name: "before", Type: types.String}, {Name: "after", Type: types.String}, {Name: "error", Type: types.String},
}

func (c Commands) showTrial(ctx context.Context, who access.Principal, given *sql.DryRunRule) (rows command.Rows, _ error) {
	t, err := c.Try(ctx, who, given.Rule)
	if len(t.Examples) == 0 {
		t.Examples = []Example{{}}
	}
	for _, e := range t.Examples {
		rows = append(rows, []any{
			t.Examined, t.Matched, t.Failed, unlessEmpty(e.Table), unlessEmpty(string(e.Before)), unlessEmpty(string(e.After)), unlessEmpty(e.Error),
		})
	}
	return rows, err
}

// Try applies a rule, by itself, to the newest rows of its tables, and changes nothing.
func (c Commands) Try(ctx context.Context, who access.Principal, given *sql.CreateRule) (Trial, error) {
	snapshot, t := c.Book.catalog.Current(ctx), Trial{Examples: []Example{}}
	r, err := check(snapshot, who, given)
	if err != nil {
		return t, err
	}
	tables, err := c.Queries.Tables(ctx, who)
	if err != nil {
		return t, err
	}
	if tables = slices.DeleteFunc(tables, func(table string) bool { return !r.appliesTo(table) }); len(tables) == 0 {
		return t, errs.New(errs.NotFound, "no table [%s] has events to try the rule on", r.Table)
	}
	compiled := compile(snapshot, who.Tenant, pipeline.Rule{Statement: r.Statement})
	for _, table := range tables[:min(len(tables), trialTables)] {
		query := fmt.Sprintf("SELECT __time, AS_SENT(*) FROM %s ORDER BY __time DESC LIMIT %d", sql.QuoteName(table), trialEvents)
		_, rows, err := c.Queries.Ask(ctx, who, query)
		if t.Examined += int64(len(rows)); err == nil && len(rows) > 0 && r.Action.Observes() {
			err = t.observe(ctx, source{c.Queries, who, table}, r, span{rows[len(rows)-1][0].(int64), rows[0][0].(int64) + 1})
		} else if err == nil {
			err = t.apply(compiled, table, rows)
		}
		if err != nil {
			return t, err
		}
	}
	return t, nil
}

func (t *Trial) add(e Example) {
	if len(t.Examples) < trialExamples {
		t.Examples = append(t.Examples, e)
	}
}

func (t *Trial) apply(compiled *pipeline.Rules, table string, rows [][]any) error {
	for _, row := range rows {
		event, _ := row[1].(map[string]any)
		if event == nil {
			event = map[string]any{}
		}
		event[types.TimeColumn] = row[0]
		before := types.AppendJSON(nil, event)
		after, matched, failed, err := compiled.Try(before)
		switch after = bytes.TrimSpace(after); {
		case err != nil:
			return err
		case failed:
			t.Failed++
			t.add(Example{Table: table, Before: before, Error: "the rule cannot be applied to the event"})
		case matched:
			t.Matched++
			t.add(Example{Table: table, Before: before, After: append(json.RawMessage(nil), after...)})
		}
	}
	return nil
}

func (t *Trial) observe(ctx context.Context, from source, r *Rule, during span) error {
	return from.eachPage(ctx, r, during, func(page []*sighting) error {
		for _, seen := range page {
			t.Matched++
			t.add(Example{Table: from.table, After: types.AppendJSON(nil, seen.row(tableFor(r)))})
		}
		return nil
	})
}
