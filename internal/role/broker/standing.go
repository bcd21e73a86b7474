package broker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/fragment"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/upkeep"
	"github.com/ogham-db/ogham/internal/role/broker/systables"
	"github.com/ogham-db/ogham/internal/standing"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

// Standing returns what a hub needs to keep answering a request, except for how to print rows, which a format names.
// Any fault in the request shows when it is first run.
func (b *Broker) Standing(request Request, format string) (*standing.Request, Options) {
	_, options, _ := b.parse(request)
	history, _ := wantsHistory(request)
	id := cmp.Or(options.sqlQueryID, uuid.NewString())
	// Others may come to share the snapshots, which must then not be cancelled by this id.
	if options.sqlQueryID != "" || options.queryID != "" {
		request.Context = maps.Clone(request.Context)
		delete(request.Context, "sqlQueryId")
		delete(request.Context, "queryId")
	}
	asked, _ := json.Marshal([]any{request.Owner(), request.SQL, request.Parameters, request.Context, format}) // they came as JSON
	return &standing.Request{
		Listing: standing.Listing{Owner: request.Owner(), ID: id, SQL: request.SQL, Started: time.Now()},
		Key:     sha256.Sum256(asked), Query: &standingQuery{b, request}, NoHistory: !history,
	}, options
}

func wantsHistory(request Request) (bool, error) {
	c := &contextReader{values: request.Context}
	wanted := c.flag("liveHistory", true)
	return wanted, c.err
}

// CheckStanding refuses a caller whose credential has gone or expired since its request was admitted.
func (b *Broker) CheckStanding(caller Caller) error {
	_, err := identity.Rights(b.config.Catalog.Snapshot(), caller.Owner())
	return err
}

func (b *Broker) cancelStanding(caller Caller, id string) bool {
	return b.config.Standing.Cancel(func(l standing.Listing) bool { return l.ID == id && caller.Manages(l.Owner) }, errCanceled)
}

func (b *Broker) standingQueries(caller Caller) (open []systables.Query) {
	for _, l := range b.config.Standing.List(caller.Tenant) {
		if caller.Manages(l.Owner) {
			open = append(open, systables.Query{ID: l.ID, Identity: l.Name, SQL: metadata.PublicSQL(l.SQL), Started: l.Started, Standing: true})
		}
	}
	return open
}

// standingQuery implements standing.Query.
type standingQuery struct {
	broker  *Broker
	request Request
}

func (q *standingQuery) Read(ctx context.Context, use func(standing.Snapshot) error) error {
	parsed, options, err := q.parse()
	if err != nil {
		return q.broker.refuse(q.request.Caller, q.request.SQL, nil, err)
	}
	options.admission.Resumed = true
	query, err := q.broker.start(ctx, q.request.Caller, "", q.request.SQL, nil, options)
	if err != nil {
		return err
	}
	defer query.Close()
	return query.blame(q.withSnapshot(query, parsed, use))
}

func (q *standingQuery) Look(ctx context.Context, use func(standing.Snapshot) error) error {
	parsed, options, err := q.parse()
	if err != nil {
		return err
	}
	return q.withSnapshot(&Query{Options: options, broker: q.broker, caller: q.request.Caller, sql: q.request.SQL, ctx: ctx}, parsed, use)
}

func (q *standingQuery) parse() (*sql.Statement, Options, error) {
	parsed, options, err := q.broker.parse(q.request)
	if err == nil {
		_, err = wantsHistory(q.request)
	}
	if err == nil && (parsed.Query == nil || parsed.Change != nil || parsed.Command != nil || parsed.Explain != sql.NoExplain) {
		err = upkeep.Refuse("it is not a SELECT")
	}
	return parsed, options, err
}

func (q *standingQuery) withSnapshot(query *Query, parsed *sql.Statement, use func(standing.Snapshot) error) error {
	const clockKey = "sqlCurrentTimestamp"
	fixedClock := q.request.Context[clockKey] != nil
	for _, setting := range parsed.Settings {
		fixedClock = fixedClock || setting.Key == clockKey
	}
	return q.broker.withSnapshot(query.ctx, query.caller, func(on *snapshot) (err error) {
		var reads *metadata.Reads
		on.commit, reads = on.commit.Noting()
		if on.caller, err = identity.Rights(on.commit, query.caller.Owner()); err != nil {
			return err
		}
		request := q.request
		request.Caller = on.caller
		s := &Statement{Query: query, parsed: parsed, parameters: request.Parameters, intake: q.broker.newIntake(request, query.Options)}
		return use(&standingSnapshot{s, on, reads, fixedClock})
	})
}

// standingSnapshot implements standing.Snapshot.
type standingSnapshot struct {
	statement  *Statement
	on         *snapshot
	reads      *metadata.Reads
	fixedClock bool
}

func (s *standingSnapshot) Commit() *metadata.Snapshot { return s.on.commit }

func (s *standingSnapshot) Reads() *metadata.Reads { return s.reads }

func (s *standingSnapshot) Plan(nowMillis int64) (plan.Node, error) {
	if !s.fixedClock {
		s.statement.Options.nowMillis = nowMillis
	}
	if err := s.statement.bind(s.on); err != nil {
		return nil, err
	}
	if s.on.subject.system {
		return nil, upkeep.Refuse("it reads a system table")
	}
	if slices.ContainsFunc(s.on.planned.Tables, s.filterReadsClock) {
		// A view's clock runs up to a step ahead or behind, which would show rows that the filter hides.
		return nil, upkeep.Refuse("the row filter of a role reads the clock")
	}
	return s.statement.runner.optimize(s.statement.ctx, s.statement.plan)
}

func (s *standingSnapshot) filterReadsClock(seen fragment.Table) bool {
	if seen.Filter.SQL == "" {
		return false
	}
	at := func(nowMillis int64) (fingerprint exec.Fingerprint) {
		filter := seen.Filter
		filter.NowMillis = nowMillis
		if table, err := binder.FilterRows(plan.Table{Schema: seen.Schema}, filter, s.on.lookups().Entries); err == nil {
			fingerprint = exec.FingerprintOf(table.Read())
		}
		return fingerprint
	}
	return slices.ContainsFunc(standing.ClockProbes, func(nowMillis int64) bool { return at(nowMillis) != at(seen.Filter.NowMillis) })
}

func (s *standingSnapshot) Scope(withLookups bool) string {
	scope := s.statement.runner.scope()
	if withLookups {
		scope += s.on.lookups().Digest()
	}
	return scope
}

func (s *standingSnapshot) Table(name string) standing.Table {
	stored := s.on.tables[name]
	table := standing.Table{Table: s.on.commit.Table(s.on.tenant, name)}
	table.Columns = table.Schema
	for _, seen := range s.on.planned.Tables {
		if seen.In == plan.DataSchema && seen.Name == name && len(seen.Forms) > 0 {
			table.Forms = seen.Forms
		}
	}
	for _, live := range stored.live {
		table.Cuts = append(table.Cuts, live.item.Cut.Streams()...)
		for _, part := range live.parts {
			if !slices.Equal(table.Columns, part.Schema) {
				table.Columns = table.Columns.Widen(part.Schema)
			}
		}
	}
	return table
}

func (s *standingSnapshot) Run(reading upkeep.Reading, part plan.Node, emit Emit) error {
	r := s.statement.runner
	r.text.Upkeep = &reading
	return r.execute(s.statement.ctx, part, nil, emit)
}
