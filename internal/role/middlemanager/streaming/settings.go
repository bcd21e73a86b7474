package streaming

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/role/middlemanager/keys"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/metadata"
)

// settings say what a consumer reads, and how. They never change, but are replaced while it runs.
type settings struct {
	supervisor *metadata.Supervisor // nil for pushes, and once it has been terminated
	lookups    []*metadata.Lookup   // nil if the spec has no expression that could use one
	definition *spec.Definition
	rules      *pipeline.Rules // the table's, which are compiled anew when a lookup that they use is refreshed
	paused     bool
	failure    error // why the spec cannot run here; the rest is then unset

	source     string // the name that rejects give
	connection connection
	compiled   *pipeline.Pipeline
	ingestion  *metadata.Ingestion
	// spec identifies the spec and the rules, whose rows are sealed apart from any other's. The recipe adds the copies of the lookups.
	spec, recipe uint64
	publishAge   time.Duration
	fromLatest   bool // where a stream that has no offsets starts
	skipLost     bool // whether to carry on past offsets that the stream no longer has
}

// CheckSupervisor implements work.Worker.
func (m *Manager) CheckSupervisor(_ context.Context, supervisor *metadata.Supervisor) error {
	s, err := m.supervisorSettings(m.site.Catalog.Snapshot(), supervisor)
	if err != nil {
		return err
	}
	log, err := m.openLog(s.connection)
	if err != nil {
		return err
	}
	return log.Close()
}

// PipelineOf compiles a supervisor's spec as its consumers would.
func (m *Manager) PipelineOf(snapshot *metadata.Snapshot, supervisor *metadata.Supervisor) (*pipeline.Pipeline, error) {
	s, err := m.supervisorSettings(snapshot, supervisor)
	if err != nil {
		return nil, err
	}
	return s.compiled, nil
}

// settingsFor returns old, which is nil at first, unless the snapshot changes something in it.
func (m *Manager) settingsFor(snapshot *metadata.Snapshot, c *consumer, old *settings) *settings {
	definition := snapshot.TableByID(c.table.ID).Definition
	rules := m.site.Rules.For(snapshot, c.table.Tenant, c.table.Name)
	if old != nil && (keys.DefinedSince(old.definition) != keys.DefinedSince(definition) || old.rules != rules) {
		old = nil
	}
	if c.isPush() {
		if old != nil {
			return old
		}
		compiled, err := m.site.Compile(pipeline.Config{
			Schema: spec.PushSchema(c.table.Name), Format: spec.Format{Type: "json"}, Tuning: spec.Tuning{MaxRejects: spec.NoLimit},
			Definition: definition, Rules: rules.AfterScreen(), Screened: true, Budget: c.quota().Memory(),
		}, nil)
		if err != nil {
			return &settings{definition: definition, rules: rules, paused: true, failure: err}
		}
		s := &settings{
			source: metadata.PushStream, definition: definition, compiled: compiled, ingestion: staging.IngestionOf(compiled.Config),
			rules: rules, spec: rules.Version(), recipe: uint64(keys.DefinedSince(definition)) + rules.Version(), publishAge: m.config.PublishAge,
		}
		if rules.UsesLookups() {
			s.recipe += metadata.LoadStamp(snapshot.Lookups(c.table.Tenant))
		}
		return s
	}

	supervisor := snapshot.SupervisorOf(c.table, c.stream)
	switch {
	case old != nil && old.supervisor == supervisor && (old.lookups == nil || slices.Equal(old.lookups, snapshot.Lookups(c.table.Tenant))):
		return old
	case supervisor == nil:
		return &settings{paused: true}
	}
	s, err := m.supervisorSettings(snapshot, supervisor)
	if err != nil {
		c.log.Warn("cannot run a supervisor", "error", err)
		return &settings{supervisor: supervisor, definition: definition, rules: rules, paused: true, failure: err}
	}
	return s
}

func (m *Manager) supervisorSettings(snapshot *metadata.Snapshot, supervisor *metadata.Supervisor) (*settings, error) {
	parsed, err := spec.ParseSupervisor(supervisor.Spec)
	if err != nil {
		return nil, err
	}
	s := &settings{
		supervisor: supervisor, paused: supervisor.Suspended, source: supervisor.ID, connection: parsed.Connection,
		ingestion: staging.IngestionOf(pipeline.Config{Schema: parsed.Schema, Tuning: parsed.Tuning}), spec: xxhash.Sum64(supervisor.Spec), publishAge: m.config.PublishAge,
		fromLatest: !parsed.UseEarliestOffset, skipLost: parsed.ResetOffsetAutomatically,
	}
	for _, period := range []chrono.Period{parsed.TaskDuration, parsed.HandoffPeriod} {
		if millis := period.Add(0, 1, nil); millis > 0 && millis < s.publishAge.Milliseconds() {
			s.publishAge = time.Duration(millis) * time.Millisecond
		}
	}
	s.definition = staging.DefinitionOf(snapshot, supervisor.Tenant, supervisor.Table)
	rules := m.site.Rules.For(snapshot, supervisor.Tenant, supervisor.Table)
	s.rules, s.spec = rules, s.spec+rules.Version()
	recipe := xxhash.NewWithSeed(s.spec + uint64(keys.DefinedSince(s.definition)))
	if len(parsed.Schema.Transforms) > 0 || parsed.Schema.Filter != nil {
		s.lookups = append([]*metadata.Lookup{}, snapshot.Lookups(supervisor.Tenant)...)
		for _, lookup := range s.lookups {
			fmt.Fprintf(recipe, "%q %q", lookup.Name, lookup.Version)
		}
	}
	// Standing queries may start again when a recipe changes, so refreshes count only where they can matter.
	if s.recipe = recipe.Sum64(); rules.UsesLookups() || s.lookups != nil && bytes.Contains(bytes.ToLower(supervisor.Spec), []byte("lookup")) {
		s.recipe += metadata.LoadStamp(snapshot.Lookups(supervisor.Tenant))
	}
	s.compiled, err = m.site.Compile(pipeline.Config{Schema: parsed.Schema, Format: parsed.Format, Tuning: parsed.Tuning, Window: parsed.Window, Definition: s.definition, Rules: rules, Budget: m.site.Quotas.For(supervisor.Tenant).Memory()}, s.lookups)
	return s, err
}
