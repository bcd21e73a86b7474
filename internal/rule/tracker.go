package rule

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

const (
	trackPeriod = 5 * time.Second
	// restFactor times the length of a pass is spent before the next, which bounds its share of the processors.
	restFactor = 20
	// writeTime is set aside for each row that is written.
	writeTime = 100 * time.Microsecond
	// maxSpanRows is about how many events one query reads, and maxPassRows how many a rule does in one pass.
	maxSpanRows, maxPassRows = 2_000_000, 20_000_000
	// maxDetailedDays is for how many days of one rule and table the minutes are remembered.
	maxDetailedDays = 4
	progressPeriod  = time.Minute
)

// progresses holds, under a rule's name, how far it has come. Losing some of that only has events read again.
var progresses = metadata.NewKind[progress]("rule progress", 0)

type progress struct {
	// Into identifies the entity tables, which may have been dropped and made again.
	Into    string                    `json:"into"`
	Tables  map[string]*tableProgress `json:"tables"`
	Problem string                    `json:"problem,omitempty"`
}

type tableProgress struct {
	Days   census            `json:"days"` // as they were when they were read
	Loaded metadata.Sequence `json:"loaded"`

	minutes map[int64]census // of some days
}

// census holds, by its start, the number of events in each day or minute and the time of its last.
type census map[int64][2]int64

// Tracker keeps the entity tables up to date. It finds the minutes whose events have changed, queries them, and
// merges what they mention into the tables. So ingestion does no work for it, and no crash or replay can mislead it.
type Tracker struct {
	Book    *Book
	Queries Queries
	Push    func(context.Context, work.Push) (work.Pushed, error)
	// Leads reports whether this server is the one to do the work.
	Leads func() bool

	mu      sync.Mutex // held during a pass
	tracked map[ruleKey]*tracked
}

type tracked struct {
	progress
	saved time.Time
}

// Run makes passes until ctx ends.
func (t *Tracker) Run(ctx context.Context) error {
	for rest := trackPeriod; wait.For(ctx, rest); {
		began := time.Now()
		t.Pass(ctx)
		rest = max(trackPeriod, restFactor*time.Since(began))
	}
	return nil
}

// Pass applies every entity rule to the events that it has not seen. A rule that fails holds up no other.
func (t *Tracker) Pass(ctx context.Context) {
	t.mu.Lock()
	defer t.mu.Unlock()
	snapshot, known, passes := t.Book.catalog.Snapshot(), t.tracked, map[metadata.Tenant]*pass{}
	if t.tracked = map[ruleKey]*tracked{}; !t.Leads() {
		return
	}
	for tenant, r := range rules.All(snapshot) {
		if !r.Action.Observes() {
			continue
		}
		if passes[tenant] == nil {
			passes[tenant] = &pass{Tracker: t, who: access.Principal{Tenant: tenant, Name: "rules", Access: access.Admin}, answers: map[string]census{}}
		}
		key := ruleKey{tenant, r.Name, r.ID}
		state := cmp.Or(known[key], new(tracked))
		if saved := progresses.Get(snapshot, tenant, r.Name); known[key] == nil && saved != nil {
			state.progress = saved.clone()
		}
		t.tracked[key], state.Problem = state, ""
		if err := passes[tenant].track(ctx, r, &state.progress); err != nil {
			state.Problem = err.Error()
		}
		if err := t.save(ctx, key, state); err != nil && ctx.Err() == nil {
			slog.Warn("cannot save how far a rule has come", "rule", r.Name, "error", err)
		}
	}
}

// clone returns what the catalog keeps.
func (p *progress) clone() progress {
	copied := progress{Into: p.Into, Problem: p.Problem, Tables: map[string]*tableProgress{}}
	for name, table := range p.Tables {
		copied.Tables[name] = &tableProgress{Days: maps.Clone(table.Days), Loaded: table.Loaded}
	}
	return copied
}

func (t *Tracker) save(ctx context.Context, key ruleKey, state *tracked) error {
	saved, next := cmp.Or(progresses.Get(t.Book.catalog.Snapshot(), key.tenant, key.name), new(progress)), state.clone()
	if saved.Problem == next.Problem && (time.Since(state.saved) < progressPeriod || reflect.DeepEqual(*saved, next)) {
		return nil
	}
	state.saved = time.Now()
	return t.Book.catalog.Edit(ctx, func(e metadata.Edit) error {
		if !key.isIn(e.Before) {
			return nil
		}
		return progresses.Put(e, key.tenant, key.name, &next)
	})
}

// pass is one round of a tenant's rules, which share what they learn of its tables.
type pass struct {
	*Tracker
	who     access.Principal
	tables  []string
	answers map[string]census // by query
}

func (p *pass) track(ctx context.Context, r *Rule, state *progress) (err error) {
	catalog := p.Book.catalog
	if err := ensureEntityTables(ctx, catalog, p.Queries, p.who); err != nil {
		return err
	}
	if p.tables == nil {
		if p.tables, err = p.Queries.Tables(ctx, p.who); err != nil {
			return err
		}
	}
	snapshot, into := catalog.Snapshot(), ""
	for _, name := range []string{entities.name, relationships.name} {
		table := snapshot.Table(p.who.Tenant, name)
		if !table.Keyed() {
			return errs.New(errs.Conflict, "the table [%s] was just dropped or renamed, and will be made again", name)
		}
		into += fmt.Sprint(table.Definition.SinceMillis, " ")
	}
	known := state.Tables
	if state.Tables = map[string]*tableProgress{}; state.Into != into {
		known, state.Into = nil, into
	}
	for _, name := range p.tables {
		if table := snapshot.Table(p.who.Tenant, name); table != nil && r.appliesTo(name) {
			state.Tables[name] = cmp.Or(known[name], &tableProgress{Days: census{}})
			state.Tables[name].forgetLoaded(table)
			if failure := p.trackTable(ctx, r, name, state.Tables[name]); failure != nil {
				err = cmp.Or(err, fmt.Errorf("table [%s]: %w", name, failure))
			}
		}
	}
	return err
}

// forgetLoaded has the days read again that a batch job has written to, since it may have left their census as it was.
func (t *tableProgress) forgetLoaded(table *metadata.Table) {
	for _, s := range table.Segments {
		if s.Added <= t.Loaded || s.Added > table.Loaded {
			continue
		}
		maps.DeleteFunc(t.Days, func(day int64, _ [2]int64) bool {
			written := s.Shows(chrono.ByDay.Bucket(day))
			if written {
				delete(t.minutes, day)
			}
			return written
		})
	}
	t.Loaded = table.Loaded
}

func (p *pass) census(ctx context.Context, table, period, condition string) (census, error) {
	query := fmt.Sprintf("SELECT TIME_FLOOR(__time, '%s'), COUNT(*), MAX(__time) FROM %s WHERE %s GROUP BY 1", period, sql.QuoteName(table), condition)
	if known := p.answers[query]; known != nil {
		return known, nil
	}
	_, rows, err := p.Queries.Ask(ctx, p.who, query)
	if err != nil {
		return nil, err
	}
	counted := census{}
	for _, row := range rows {
		counted[row[0].(int64)] = [2]int64{row[1].(int64), row[2].(int64)}
	}
	p.answers[query] = counted
	return counted, nil
}

// trackTable reads the newest days first. A census is taken before its events are read, so that later ones change it.
func (p *pass) trackTable(ctx context.Context, r *Rule, table string, state *tableProgress) error {
	days, err := p.census(ctx, table, "P1D", "TRUE")
	if err != nil {
		return err
	}
	maps.DeleteFunc(state.Days, func(day int64, _ [2]int64) bool { return days[day][0] == 0 })
	if state.minutes == nil {
		state.minutes = map[int64]census{}
	}
	var rows int64
	for _, day := range slices.Backward(slices.Sorted(maps.Keys(days))) {
		if state.Days[day] == days[day] || rows > maxPassRows {
			continue
		}
		minutes, err := p.census(ctx, table, "PT1M", span{day, day + chrono.Day}.condition())
		if err != nil {
			return err
		}
		for _, changed := range changedSpans(state.minutes[day], minutes, &rows) {
			if err := (source{p.Queries, p.who, table}).eachPage(ctx, r, changed, func(page []*sighting) error { return p.store(ctx, r, page) }); err != nil {
				return err
			}
		}
		if state.Days[day], state.minutes[day] = days[day], minutes; len(state.minutes) > maxDetailedDays {
			delete(state.minutes, slices.Min(slices.Collect(maps.Keys(state.minutes))))
		}
	}
	return nil
}

// changedSpans joins the minutes that differ into spans, and adds their events to a count.
func changedSpans(before, now census, total *int64) (spans []span) {
	rows := int64(maxSpanRows) // of the last span; so many that nothing joins it
	for _, minute := range slices.Sorted(maps.Keys(now)) {
		if before[minute] == now[minute] {
			rows = maxSpanRows
			continue
		}
		if rows >= maxSpanRows {
			spans, rows = append(spans, span{from: minute}), 0
		}
		spans[len(spans)-1].to, rows, *total = minute+chrono.Minute, rows+now[minute][0], *total+now[minute][0]
	}
	return spans
}

func (p *pass) store(ctx context.Context, r *Rule, page []*sighting) error {
	written, err := p.write(ctx, tableFor(r), page)
	if p.Book.count(p.who.Tenant, r, written); err == nil && r.Action == sql.KeepRelations {
		_, err = p.write(ctx, entities, ends(page))
	}
	return err
}

func (p *pass) write(ctx context.Context, table *entityTable, seen []*sighting) (int64, error) {
	events, count, err := table.changes(ctx, p.Queries, p.who, seen)
	if err != nil || count == 0 {
		return 0, err
	}
	pushed, err := p.Push(ctx, work.Push{Tenant: p.who.Tenant, Table: table.name, Events: events})
	if err == nil && len(pushed.Errors) > 0 {
		err = errs.Invalid("[%s] rejected a row: %s", table.name, pushed.Errors[0])
	}
	wait.For(ctx, time.Duration(count)*writeTime)
	return pushed.Accepted, cmp.Or(err, ctx.Err())
}
