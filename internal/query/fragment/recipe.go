// Package fragment carries pieces of plans to the servers that hold rows, and their output back.
// docs/partial-results.md describes the messages.
//
// Plans hold code, so they do not travel. A request has what the plan was made from, and the server plans again;
// a fingerprint proves that both mean the same. Where they do not, as between releases, the broker asks for
// plain columns and does the rest itself.
package fragment

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/native"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/rewrite"
	"github.com/ogham-db/ogham/internal/query/upkeep"
	"github.com/ogham-db/ogham/internal/query/wide"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/sql"
	"github.com/ogham-db/ogham/sql/mysql"
	"github.com/ogham-db/ogham/sql/nrql"
)

// Language is what a query is written in.
type Language string

// The languages.
const (
	SQL    Language = "sql"
	MySQL  Language = "mysql"
	NRQL   Language = "nrql"
	Native Language = "native"
)

// Parse reads a statement of a dialect of SQL.
func (l Language) Parse(text string) (*sql.Statement, error) {
	switch l {
	case MySQL:
		return mysql.Parse(text)
	case NRQL:
		return nrql.Parse(text)
	}
	return sql.Parse(text)
}

// Recipe is all that a plan is made from, lookups aside.
type Recipe struct {
	Language   Language  `json:"language"`
	Text       []byte    `json:"text"`
	Parameters []Literal `json:"parameters,omitempty"`
	Zone       string    `json:"zone,omitempty"`
	NowMillis  int64     `json:"now"`
	// Earlier counts the plans that a native query has run before this one.
	Earlier                  int                   `json:"earlier,omitempty"`
	OuterLimit               *int64                `json:"outerLimit,omitempty"`
	ApproximateCountDistinct bool                  `json:"approximateCountDistinct,omitempty"`
	Projections              plan.ProjectionChoice `json:"projections,omitzero"`
	KeepSketches             bool                  `json:"keepSketches,omitempty"`
	Tables                   []Table               `json:"tables"`
	// OnlyNumbers has the fields that planning found to have no text but numbers beyond a long.
	OnlyNumbers []wide.Field `json:"onlyNumbers,omitempty"`
	// Upkeep, if set, asks for a part of the plan, as a standing query reads it.
	Upkeep *upkeep.Reading `json:"upkeep,omitempty"`
}

// Literal is a constant.
type Literal struct {
	Type types.Type `json:"type"`
	Row  []byte     `json:"row"`
}

// LiteralOf encodes a literal expression.
func LiteralOf(e *expr.Expr) (Literal, error) {
	row, err := vector.Batch{Len: 1, Columns: []*vector.Vector{vector.Of(e.Type, e.Value)}}.AppendBinary(nil, nil)
	return Literal{e.Type, row}, err
}

// Table is a table as planning saw it.
type Table struct {
	In        string          `json:"in"`
	Called    string          `json:"called"`
	Name      string          `json:"name"`
	Schema    types.Schema    `json:"schema"`
	Times     chrono.Interval `json:"times"`
	RowCount  int64           `json:"rows"`
	PartCount int             `json:"parts"`
	// AtHand marks one whose rows were in the plan. They stay with the broker.
	AtHand bool           `json:"atHand,omitempty"`
	Filter plan.RowFilter `json:"filter,omitzero"`
	// External marks one that lives elsewhere. Where that is, and how to get in, stay with the broker.
	External  bool `json:"external,omitempty"`
	Selective bool `json:"selective,omitempty"`
	// Forms has those of the paths that planning asked about.
	Forms map[string]types.Forms `json:"forms,omitempty"`
}

// Saw records a table that a catalog gave, unless that is nil, and has it record what it is asked.
func (r *Recipe) Saw(schema, name string, t *plan.Table) {
	if t != nil && r.table(schema, name) < 0 {
		r.Tables = append(r.Tables, Table{
			In: schema, Called: name, Name: t.Name, Schema: t.Schema, Times: t.Times, RowCount: t.RowCount, PartCount: t.PartCount,
			AtHand: t.Rows != nil, Filter: t.Filter, External: t.External != nil, Selective: t.External != nil && t.External.Selective,
			Forms: map[string]types.Forms{},
		})
	}
	if t != nil && t.Forms != nil {
		ask, asked := t.Forms, r.Tables[r.table(schema, name)].Forms
		t.Forms = func(path string) types.Forms {
			if _, known := asked[path]; !known {
				asked[path] = ask(path)
			}
			return asked[path]
		}
	}
}

func (r *Recipe) table(schema, name string) int {
	return slices.IndexFunc(r.Tables, func(t Table) bool { return t.In == schema && t.Called == name })
}

// plan makes the plan again, rewrites included.
func (r *Recipe) plan(ctx context.Context, lookups map[string]map[string]string) (_ plan.Node, err error) {
	again := &replay{Recipe: r, env: expr.Env{Zone: chrono.UTC, NowMillis: r.NowMillis, Lookups: lookups}}
	if r.Zone != "" {
		if again.env.Zone, err = chrono.LoadZone(r.Zone); err != nil {
			return nil, err
		}
	}
	if r.Language == Native {
		err = again.lower(ctx)
	} else {
		err = again.bind(ctx)
	}
	if err != nil {
		return nil, err
	}
	root, err := rewrite.Apply(ctx, rewrite.ChooseProjections(again.made, r.Projections))
	if err != nil || r.Upkeep == nil {
		return root, err
	}
	return r.Upkeep.Plan(root)
}

// replay implements native.Runner, as if no table had rows.
type replay struct {
	*Recipe
	env  expr.Env
	runs int
	made plan.Node
}

func (r *replay) bind(ctx context.Context) error {
	statement, err := r.Language.Parse(string(r.Text))
	if err != nil {
		return err
	}
	options := binder.Options{Catalog: r, Env: &r.env, ApproximateCountDistinct: r.ApproximateCountDistinct, KeepSketches: r.KeepSketches, Stopped: ctx.Err}
	options.HasOnlyNumbers = r.HasOnlyNumbers
	for _, parameter := range r.Parameters {
		row, err := vector.DecodeBatch(nil, parameter.Row, []types.Type{parameter.Type})
		if err != nil || row.Len != 1 {
			return errDamaged
		}
		options.Parameters = append(options.Parameters, expr.Literal(parameter.Type, row.Columns[0].Value(0)))
	}
	if r.made, err = binder.Bind(statement, options); r.OuterLimit != nil {
		r.made = &plan.Limit{Input: r.made, Count: *r.OuterLimit}
	}
	return err
}

var errFound = errors.New("the plan is found")

func (r *replay) lower(ctx context.Context) error {
	query, err := native.Parse(r.Text)
	if err != nil {
		return err
	}
	if err := query.Run(ctx, r, io.Discard); r.made == nil {
		return errors.Join(ErrMismatch, err)
	}
	return nil
}

func (r *replay) Run(_ context.Context, node plan.Node, _ func(*vector.Arena, vector.Batch) error) error {
	if r.runs++; r.runs <= r.Earlier {
		return nil
	}
	r.made = node
	return errFound
}

func (r *replay) Env() *expr.Env                                             { return &r.env }
func (r *replay) Segments(context.Context, string) ([]native.Segment, error) { return nil, nil }
func (r *replay) TableNames(string) []string                                 { return nil }

func (r *replay) HasOnlyNumbers(field wide.Field) (bool, error) {
	return slices.Contains(r.OnlyNumbers, field), nil
}

func (r *replay) Table(schema, name string) (*plan.Table, error) {
	at := r.table(schema, name)
	if at < 0 {
		return nil, nil
	}
	t := r.Tables[at]
	table := &plan.Table{Name: t.Name, Schema: t.Schema, Times: t.Times, RowCount: t.RowCount, PartCount: t.PartCount}
	if t.External {
		table.External = &plan.External{Selective: t.Selective}
	}
	table.Forms = func(path string) types.Forms { return t.Forms[path] }
	if t.AtHand {
		table.Rows = &vector.Batch{Len: int(t.RowCount)}
		for _, field := range t.Schema {
			table.Rows.Columns = append(table.Rows.Columns, vector.Constant(field.Type, nil, table.Rows.Len))
		}
	}
	if t.Filter.SQL != "" {
		return binder.FilterRows(*table, t.Filter, r.env.Lookups)
	}
	return table, nil
}
