package rule

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

const (
	// maxCompiled is how many tables' rules a book keeps ready.
	maxCompiled = 10_000
	savePeriod  = 5 * time.Second
)

// counts holds, under each rule's name, what all servers have saved of its tallies.
var counts = metadata.NewKind[Counts]("rule counts", 0)

// Counts is what a rule has done since it was created or replaced.
type Counts struct {
	Matched           int64 `json:"matched"`
	Failed            int64 `json:"failed"`
	LastMatchedMillis int64 `json:"lastMatchedMillis,omitempty"`
}

// Book compiles rules for one server, and saves what they count there. It is safe for concurrent use.
type Book struct {
	catalog *metadata.Catalog

	mu       sync.Mutex
	compiled map[tableKey]compiled
	tallies  map[ruleKey]*pipeline.Tally

	saving sync.Mutex
}

type tableKey struct {
	tenant metadata.Tenant
	name   string
}

type ruleKey struct {
	tenant   metadata.Tenant
	name, id string
}

type compiled struct {
	rules *pipeline.Rules
	reads *metadata.Reads
}

// NewBook returns a book, which must be run.
func NewBook(catalog *metadata.Catalog) *Book {
	return &Book{catalog: catalog, compiled: map[tableKey]compiled{}, tallies: map[ruleKey]*pipeline.Tally{}}
}

// For returns the rules that change a table's events, or nil if there are none.
// They are new ones once a lookup that they may use has been refreshed, though their Version stays the same.
func (b *Book) For(snapshot *metadata.Snapshot, tenant metadata.Tenant, table string) *pipeline.Rules {
	b.mu.Lock()
	defer b.mu.Unlock()
	if known, found := b.compiled[tableKey{tenant, table}]; found && known.reads.HoldIn(snapshot) {
		return known.rules
	}
	noting, reads := snapshot.Noting()
	var given []pipeline.Rule
	for _, r := range rules.List(noting, tenant) {
		if !r.Action.Observes() && r.appliesTo(table) {
			given = append(given, pipeline.Rule{ID: r.ID, Statement: r.Statement, Tally: b.tallyOf(tenant, r)})
		}
	}
	if len(b.compiled) >= maxCompiled {
		clear(b.compiled)
	}
	made := compile(noting, tenant, given...)
	b.compiled[tableKey{tenant, table}] = compiled{made, reads}
	return made
}

func compile(snapshot *metadata.Snapshot, tenant metadata.Tenant, given ...pipeline.Rule) *pipeline.Rules {
	if len(given) == 0 {
		return nil
	}
	var versions strings.Builder
	lookups := map[string]map[string]string{}
	for _, r := range given {
		if len(lookups) > 0 || !strings.Contains(strings.ToUpper(r.Statement), "LOOKUP") {
			continue
		}
		for _, lookup := range snapshot.Lookups(tenant) {
			lookups[lookup.Name] = lookup.Entries
			fmt.Fprintf(&versions, "%q %q", lookup.Name, lookup.Version)
		}
	}
	return pipeline.CompileRules(given, keyOf(snapshot, tenant), lookups, versions.String())
}

// tallyOf returns what this server has counted for a rule and not yet saved. The caller holds mu.
func (b *Book) tallyOf(tenant metadata.Tenant, r *Rule) *pipeline.Tally {
	key := ruleKey{tenant, r.Name, r.ID}
	if b.tallies[key] == nil {
		b.tallies[key] = new(pipeline.Tally)
	}
	return b.tallies[key]
}

func (b *Book) count(tenant metadata.Tenant, r *Rule, matched int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tallyOf(tenant, r).Matched.Add(matched)
}

// Run saves the tallies from time to time, and when ctx ends.
func (b *Book) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		wait.For(ctx, savePeriod)
		briefly, cancel := context.WithTimeout(context.WithoutCancel(ctx), savePeriod)
		if err := b.save(briefly); err != nil {
			slog.Warn("cannot save the counters of rules", "error", err)
		}
		cancel()
	}
	return nil
}

// save adds the tallies to the catalog. With nothing counted it writes nothing.
func (b *Book) save(ctx context.Context) error {
	b.saving.Lock()
	defer b.saving.Unlock()
	pending := map[ruleKey]Counts{}
	b.mu.Lock()
	snapshot := b.catalog.Snapshot()
	maps.DeleteFunc(b.tallies, func(key ruleKey, _ *pipeline.Tally) bool { return !key.isIn(snapshot) })
	tallies := maps.Clone(b.tallies)
	b.mu.Unlock()
	for key, tally := range tallies {
		if more := (Counts{Matched: tally.Matched.Load(), Failed: tally.Failed.Load()}); more != (Counts{}) {
			pending[key] = more
		}
	}
	if len(pending) == 0 {
		return nil
	}
	err := b.catalog.Edit(ctx, func(e metadata.Edit) error {
		for key, more := range pending {
			if !key.isIn(e.Before) {
				continue
			}
			sum := countsOf(e.Before, key.tenant, key.name)
			if sum.Matched, sum.Failed = sum.Matched+more.Matched, sum.Failed+more.Failed; more.Matched > 0 {
				sum.LastMatchedMillis = e.AtMillis
			}
			if err := counts.Put(e, key.tenant, key.name, &sum); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for key, saved := range pending {
		tallies[key].Matched.Add(-saved.Matched)
		tallies[key].Failed.Add(-saved.Failed)
	}
	return nil
}

func (k ruleKey) isIn(snapshot *metadata.Snapshot) bool {
	r := rules.Get(snapshot, k.tenant, k.name)
	return r != nil && r.ID == k.id
}

func countsOf(snapshot *metadata.Snapshot, tenant metadata.Tenant, name string) Counts {
	if saved := counts.Get(snapshot, tenant, name); saved != nil {
		return *saved
	}
	return Counts{}
}
