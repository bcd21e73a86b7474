package broker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/command"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/ingest/statement"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/fragment"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/sql"
)

// Request is a SQL query.
type Request struct {
	Caller
	SQL        string
	Parameters []Parameter
	Context    map[string]any // of boxed values
	// AsTask checks the query as a task will run it.
	AsTask bool
	// MultiValued lists the text columns of external input that are known to hold several values.
	MultiValued []string

	running  bool // as that task
	expanded bool // SQL is not the text that the caller sent
}

// Emit takes a result's batches, one call at a time. A batch lasts only for the call.
type Emit = func(*vector.Arena, vector.Batch) error

// Statement is a SQL query that is ready to run. It must be closed.
type Statement struct {
	*Query
	// Columns describes the result. Names may repeat.
	Columns types.Schema
	Change  binder.Change

	intake     *statement.Intake
	running    bool // as a task
	parsed     *sql.Statement
	parameters []Parameter
	runner     *runner
	plan       plan.Node // as bound
	explain    sql.Explain
	command    command.Plan // in place of runner and plan
}

// Prepare starts a query: it takes its turn and its snapshot, and its timeout begins to run.
func (b *Broker) Prepare(ctx context.Context, request Request) (*Statement, error) {
	parsed, options, err := b.parseExpanding(ctx, &request)
	if err != nil {
		return nil, b.refuse(request.Caller, request.SQL, nil, err)
	}
	query, err := b.start(ctx, request.Caller, options.sqlQueryID, request.SQL, nil, options)
	if err != nil {
		return nil, err
	}
	statement := &Statement{Query: query, parsed: parsed, parameters: request.Parameters, explain: parsed.Explain}
	statement.intake, statement.running = b.newIntake(request, options), request.running
	defer func() {
		if statement.Columns == nil { // after a panic too
			query.Close()
		}
	}()
	if parsed.Command != nil {
		if err := statement.planCommand(request); err != nil {
			return nil, query.blame(err)
		}
		return statement, nil
	}
	if err := b.withSnapshot(query.ctx, request.Caller, statement.bind); err != nil {
		return nil, query.blame(request.placed(err))
	}
	statement.Columns = resultColumns(parsed.Explain, statement.plan.Columns())
	return statement, nil
}

func (s *Statement) bind(to *snapshot) (err error) {
	turns := fair.From(s.ctx)
	turns.Pace()
	defer turns.Leave()
	s.runner = &runner{snapshot: to, options: s.Options, text: fragment.Recipe{Language: s.Options.language, Text: []byte(s.sql)}}
	s.seen.Store(to)
	s.hideLiveRows(to)
	binding := to.binding(s.Options)
	binding.Externals, binding.Stopped = s.intake, s.ctx.Err
	if binding.Parameters, err = literals(binding.Env, s.parameters); err != nil {
		return err
	}
	for _, parameter := range binding.Parameters {
		literal, err := fragment.LiteralOf(parameter)
		if err != nil {
			return err
		}
		s.runner.text.Parameters = append(s.runner.text.Parameters, literal)
	}
	if s.plan, err = binder.Bind(s.parsed, binding); s.Options.outerLimit != plan.NoLimit {
		s.plan = &plan.Limit{Input: s.plan, Count: s.Options.outerLimit}
	}
	if err != nil {
		return err
	}
	return s.bindChange(binding)
}

// Run passes the result to emit. Until the first rows have gone there, it may start again on a newer snapshot.
func (s *Statement) Run(emit Emit) error {
	if s.Writes() {
		return errNotAQuery
	}
	if s.parsed.Command != nil {
		return s.blame(s.runCommand(emit))
	}
	return s.run(emit)
}

func (s *Statement) run(emit Emit) error {
	var begun atomic.Bool
	noting := func(a *vector.Arena, batch vector.Batch) error {
		begun.Store(true)
		s.rows.Add(int64(batch.Len))
		return emit(a, batch)
	}
	return s.blame(s.runner.orNewer(func(on *snapshot) error {
		err := s.runOn(on, noting)
		if begun.Load() {
			return tooLate(err)
		}
		return err
	}))
}

func (s *Statement) runOn(on *snapshot, emit Emit) error {
	if on != s.runner.snapshot {
		if err := s.bind(on); err != nil {
			return err
		}
		if !slices.Equal(s.Columns, resultColumns(s.explain, s.plan.Columns())) {
			return errs.New(errs.Unavailable, "a table's columns changed just as the query began; try again")
		}
	}
	if s.explain != sql.NoExplain {
		return s.runExplain(s.runner, emit)
	}
	return s.runner.Run(s.ctx, s.plan, emit)
}

// Description is what is known of a statement before it has values for its parameters.
type Description struct {
	Parameters []types.Type // likely ones
	Columns    types.Schema
	Options    Options
}

// Describe checks a query without running it. It ignores the request's parameters.
func (b *Broker) Describe(ctx context.Context, request Request) (Description, error) {
	parsed, options, err := b.parseExpanding(ctx, &request)
	if err != nil {
		return Description{}, err
	}
	description := Description{Options: options}
	if parsed.Command != nil {
		planned, err := b.config.Commands.Plan(request.Caller, parsed.Command)
		description.Columns = planned.Columns
		return description, err
	}
	err = b.withSnapshot(ctx, request.Caller, func(s *snapshot) error {
		parameters, columns, err := binder.Describe(parsed, s.binding(options))
		description.Parameters, description.Columns = parameters, resultColumns(parsed.Explain, columns)
		return err
	})
	return description, err
}

// parse reads the text, and the context as its SET statements leave it.
func (b *Broker) parse(request Request) (*sql.Statement, Options, error) {
	given := &contextReader{values: request.Context}
	language := given.dialect()
	parsed, err := language.Parse(request.SQL)
	if err = cmp.Or(given.err, err); err != nil {
		return nil, Options{}, err
	}
	values := request.Context
	if len(parsed.Settings) > 0 {
		values = map[string]any{}
		maps.Copy(values, request.Context)
	}
	for _, setting := range parsed.Settings {
		if setting.Key == "dialect" {
			return nil, Options{}, errs.At(setting.Pos(), errs.Invalid("the dialect cannot be SET; give it in the request's context"))
		}
		values[setting.Key] = setting.Value
	}
	options, err := b.sqlOptions(values, request.AsTask)
	options.language, options.admission.Resumed = language, request.running
	return parsed, options, err
}

func (s *snapshot) binding(o Options) binder.Options {
	return binder.Options{
		Catalog: s, Env: s.env(o), ApproximateCountDistinct: o.approximateCountDistinct, KeepSketches: o.keepSketches, HasOnlyNumbers: s.HasOnlyNumbers,
	}
}

func resultColumns(explain sql.Explain, columns []*expr.Column) types.Schema {
	if explain != sql.NoExplain {
		return explainColumns(explain)
	}
	schema := make(types.Schema, len(columns))
	for i, column := range columns {
		schema[i] = types.Field{Name: column.Name, Type: column.Type}
	}
	return schema
}
