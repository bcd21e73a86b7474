package querytest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/fragment"
	"github.com/ogham-db/ogham/internal/query/naive"
	"github.com/ogham-db/ogham/internal/query/native"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/rewrite"
	"github.com/ogham-db/ogham/internal/query/wide"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/sql"
)

// Mode is one way to run a query.
type Mode struct {
	Name    string
	Layout  Layout
	Workers int
	// BudgetBytes is ample if it is zero.
	BudgetBytes int64
	// NoAssembly holds for the whole process while a query runs, so tests that use it cannot be parallel.
	NoAssembly bool
	// Overstated has every table planned as a large one.
	Overstated bool
	// Wire is how the parts are reached.
	Wire  Wire
	naive bool
}

// Naive runs the plan, before any rewrite, on the reference evaluator.
var Naive = Mode{Name: "naive", naive: true}

// Spilling has so little memory that all that can spill does.
var Spilling = Mode{Name: "spilling", Layout: Pieces, Workers: 2, BudgetBytes: 64 << 10}

// Modes lists the ways to run the executor.
var Modes = []Mode{
	{Name: "live", Layout: Live, Workers: 1},
	{Name: "sealed", Layout: Sealed, Workers: 2},
	{Name: "pieces", Layout: Pieces, Workers: 3},
	{Name: "no assembly", Layout: Sealed, Workers: 1, NoAssembly: true},
	Spilling,
	{Name: "fragments", Layout: Pieces, Workers: 2, Wire: Fragments},
	{Name: "spilling fragments", Layout: Pieces, Workers: 2, Wire: Fragments, BudgetBytes: Spilling.BudgetBytes},
	{Name: "as if large", Layout: Pieces, Workers: 2, Overstated: true},
	{Name: "fragments as if large", Layout: Pieces, Workers: 2, Wire: Fragments, Overstated: true},
	{Name: "hidden rows", Layout: Hidden, Workers: 2},
	{Name: "columns", Layout: Pieces, Workers: 2, Wire: Columns},
}

// Session is a database in one mode, as a catalog, a storage and a runner of native queries.
type Session struct {
	// Profile, unless nil, is filled with what the executor did.
	Profile exec.Profile

	db   *Database
	mode Mode
	// recipe is that of the query under way, if it was given as text.
	recipe *fragment.Recipe
}

// In returns a session. Those of one mode share an engine, and so what it keeps between queries.
func (d *Database) In(mode Mode) *Session {
	if d.engines[mode] == nil {
		d.engines[mode] = &engines{}
		for i := range d.engines[mode].each {
			d.engines[mode].each[i] = exec.Engine{Budget: memory.NewBudget(cmp.Or(mode.BudgetBytes, 1<<32)), Workers: mode.Workers}
		}
	}
	return &Session{db: d, mode: mode}
}

// Env implements native.Runner.
func (s *Session) Env() *expr.Env { return &s.db.Env }

// TableNames implements plan.Catalog.
func (s *Session) TableNames(schema string) []string {
	if schema != plan.DataSchema {
		return nil
	}
	return slices.Sorted(maps.Keys(s.db.tables))
}

// described returns a table's parts as a catalog would describe them: without their hidden rows.
func (s *Session) described(table string) []exec.Part {
	if s.mode.Layout == Hidden {
		return s.db.tables[table][Pieces]
	}
	return s.db.tables[table][s.mode.Layout]
}

// Table implements plan.Catalog.
func (s *Session) Table(schema, name string) (*plan.Table, error) {
	parts := s.described(name)
	if schema != plan.DataSchema || len(parts) == 0 {
		return nil, nil
	}
	table := &plan.Table{Name: name, Times: parts[0].Reader.Times(), PartCount: len(parts)}
	for _, part := range parts {
		reader := part.Reader
		times := reader.Times()
		table.Times = chrono.Interval{Start: min(table.Times.Start, times.Start), End: max(table.Times.End, times.End)}
		table.Schema, table.RowCount = table.Schema.Widen(reader.Schema()), table.RowCount+int64(reader.Rows())
	}
	if s.mode.Overstated {
		table.RowCount *= plan.LargeRows
	}
	table.Forms = func(path string) (forms types.Forms) {
		for _, part := range s.db.tables[name][Live] {
			forms |= part.Reader.Contents().Forms(path)
		}
		return forms
	}
	if table.Schema = table.Schema.Queried(); s.recipe != nil {
		s.recipe.Saw(schema, name, table)
	}
	return table, nil
}

// HasOnlyNumbers implements native.Runner.
func (s *Session) HasOnlyNumbers(field wide.Field) (bool, error) {
	others, err := s.db.In(s.mode).SQL(context.Background(), field.OtherTextSQL())
	only := err == nil && len(others.Rows) == 0
	if only && s.recipe != nil {
		s.recipe.OnlyNumbers = append(s.recipe.OnlyNumbers, field)
	}
	return only, err
}

// Parts implements exec.Storage.
func (s *Session) Parts(_ context.Context, table string, within chrono.Interval) (parts []exec.Part, _ error) {
	for _, part := range s.db.tables[table][s.mode.Layout] {
		if part.Reader.Times().Overlaps(within) {
			parts = append(parts, part)
		}
	}
	return parts, nil
}

// Segments implements native.Runner.
func (s *Session) Segments(_ context.Context, table string) (segments []native.Segment, _ error) {
	for i, described := range s.described(table) {
		reader, part := described.Reader, s.db.tables[table][s.mode.Layout][i]
		segments = append(segments, native.Segment{
			ID: fmt.Sprint(table, "_", i), Interval: reader.Times(), Rows: int64(reader.Rows()), Schema: reader.Schema(),
			Summarise: func(ctx context.Context, q native.TextQuestion) (map[string]native.TextSummary, error) {
				return q.Answer(ctx, part.Reader, part.Hidden...)
			},
		})
	}
	return segments, nil
}

// Run implements native.Runner. Memory that the query does not give back fails the test.
func (s *Session) Run(ctx context.Context, node plan.Node, emit func(*vector.Arena, vector.Batch) error) error {
	if s.mode.naive {
		return s.runNaively(node, emit)
	}
	if s.mode.NoAssembly {
		defer kernel.UseAssembly(false)()
	}
	node, err := rewrite.Apply(ctx, node)
	if err != nil {
		return err
	}
	engines, query := &s.db.engines[s.mode].each, exec.Query{Plan: node, Storage: s, Profile: s.Profile}
	if s.mode.Wire != Direct {
		query.Remote = remote{s, node}
	}
	if err = engines[0].Run(ctx, query, emit); s.recipe != nil {
		s.recipe.Earlier++
	}
	for i := range engines {
		if held := engines[i].Budget.UsedBytes(); held != 0 {
			s.db.t.Errorf("%s: %d bytes are still claimed after the query", s.mode.Name, held)
		}
	}
	return err
}

func (s *Session) runNaively(node plan.Node, emit func(*vector.Arena, vector.Batch) error) error {
	rows, err := naive.Run(node, s.db.rows)
	if err != nil {
		return err
	}
	var columns []types.Type
	for _, column := range node.Columns() {
		columns = append(columns, column.Type)
	}
	for some := range slices.Chunk(rows, vector.BatchRows) {
		builder := vector.NewBatchBuilder(columns)
		for _, row := range some {
			builder.AppendRow(row...)
		}
		if err := emit(nil, builder.Batch()); err != nil {
			return err
		}
	}
	return nil
}

// Result is the answer to a SQL query.
type Result struct {
	Columns []*expr.Column
	Rows    [][]any
}

// SQL runs a query in Druid SQL.
func (s *Session) SQL(ctx context.Context, text string) (Result, error) {
	return s.Dialect(ctx, fragment.SQL, text)
}

// Dialect runs a query in a dialect of SQL.
func (s *Session) Dialect(ctx context.Context, language fragment.Language, text string) (Result, error) {
	defer s.begin(language, text)()
	statement, err := language.Parse(text)
	if err != nil {
		return Result{}, err
	}
	return s.Statement(ctx, statement)
}

// Statement runs a query that has been parsed.
func (s *Session) Statement(ctx context.Context, statement *sql.Statement) (Result, error) {
	node, err := binder.Bind(statement, binder.Options{Catalog: s, Env: s.Env(), HasOnlyNumbers: s.HasOnlyNumbers})
	if err != nil {
		return Result{}, err
	}
	result := Result{Columns: node.Columns()}
	err = s.Run(ctx, node, func(a *vector.Arena, batch vector.Batch) error {
		batch = batch.Flatten(a)
		for i := range batch.Len {
			row := make([]any, len(batch.Columns))
			for c, column := range batch.Columns {
				row[c] = column.Value(i)
			}
			result.Rows = append(result.Rows, row)
		}
		return nil
	})
	return result, err
}

// Native runs a native query, and returns its reply.
func (s *Session) Native(ctx context.Context, body string) ([]byte, error) {
	defer s.begin(fragment.Native, body)()
	query, err := native.Parse([]byte(body))
	if err != nil {
		return nil, err
	}
	var reply bytes.Buffer
	err = query.Run(ctx, s, &reply)
	return reply.Bytes(), err
}
