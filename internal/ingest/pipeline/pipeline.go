// Package pipeline is the one path from input to segments: format reader, timestamp, transforms, filter,
// conversion to declared types, a builder for each time chunk, rollup, and sealed files.
//
// It knows nothing of the catalog, tasks or HTTP. Pipeline.Run does a whole batch job on all cores. A stream
// goes through a Parser into a Live sink, which can be queried and is sealed when its owner chooses.
// No record vanishes: it is stored, thrown away by the spec's own rule and counted, or handed over as a Reject.
package pipeline

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/format"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/projection"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/segment"
)

// Config describes a pipeline.
type Config struct {
	Schema spec.Schema
	Format spec.Format // may be zero for a job that reads only tables
	Tuning spec.Tuning
	Window spec.Window // for streams
	// Definition is the table's, which overrules the schema. It may be nil.
	Definition *spec.Definition
	Rules      *Rules // the table's, or nil
	// Screened says that the records are pushes, which Rules.Screen may have written.
	Screened bool

	Lookups    map[string]map[string]string // for transforms and filters
	Budget     *memory.Budget               // nil means that only the pipeline's own cap applies
	ScratchDir string                       // "" is the system's temporary folder

	keepsAllFields bool // even those that the schema does not use
	keepsNulls     bool // that are spelled out
	// These are for Outside.
	exact, timeless bool
	mayMatch        func(format.Bounds) bool
}

// Pipeline is a checked and compiled Config. It is safe for concurrent use.
type Pipeline struct {
	Config
	format        *format.Format
	formatOptions format.Options
	timeFormat    chrono.TimestampFormat
	env           *expr.Env

	transforms  []*formula
	filter      *formula
	metrics     []*metric
	projections []*projection.Definition

	used     map[string]bool // the fields that something in the schema reads
	reserved map[string]bool // the fields that are never discovered
}

// New compiles a pipeline. Its errors are those of the spec, so it also serves to check one when it is submitted.
func New(config Config) (*Pipeline, error) {
	config.Tuning.MaxRowsPerSegment = cmp.Or(config.Tuning.MaxRowsPerSegment, spec.DefaultRowsPerSegment)
	config.Budget = cmp.Or(config.Budget, memory.NewBudget(math.MaxInt64))
	p := &Pipeline{
		Config: config, env: &expr.Env{Lookups: config.Lookups},
		used: map[string]bool{}, reserved: map[string]bool{types.TimeColumn: true, segment.OrderColumn: true},
	}
	var err error
	if p.timeFormat, err = chrono.ParseTimestampFormat(p.Schema.Timestamp.Format); err != nil {
		return nil, err
	}
	if err := cmp.Or(p.compileTransforms(), p.compileMetrics(), p.obeyRules(), p.obeyDefinition(), p.compileProjections()); err != nil {
		return nil, err
	}
	for _, dimension := range p.Schema.Dimensions {
		p.used[dimension.Name], p.reserved[dimension.Name] = true, true
	}
	for _, name := range p.Schema.Exclusions {
		p.reserved[name] = true
	}
	if err := p.checkPartitioning(); err != nil && p.Format.Type != "" { // stored rows may have lost the column
		return nil, err
	}
	options := format.Options{Timestamp: p.Schema.Timestamp, DiscoversTypes: p.Schema.Discovery == spec.DiscoverTypes, MarksNulls: p.Definition.Keyed()}
	options.MarksNulls = options.MarksNulls || p.keepsNulls || options.DiscoversTypes && p.Rules.dropsEvents()
	if (p.Format.Type != "auto" || p.timeless) && !p.keepsAllFields {
		options.Wants = func(name string) bool {
			return p.used[name] || slices.Contains(p.Schema.Timestamp.Columns, name) || p.discovers(name)
		}
	}
	if p.formatOptions = options; p.Format.Type == "" {
		return p, nil
	}
	given := p.Format
	for _, dimension := range p.Schema.Dimensions {
		if dimension.Type == types.String {
			given.TextColumns = append(slices.Clip(given.TextColumns), dimension.Name)
		}
	}
	if p.format, err = format.Compile(given, options); err != nil {
		return nil, err
	}
	return p, nil
}

// discovers reports whether a field becomes a column without being listed.
func (p *Pipeline) discovers(name string) bool {
	return p.Schema.Discovery != spec.DiscoverNothing && !p.reserved[name] && (p.format == nil || p.format.Discovers(name))
}

func (p *Pipeline) compileTransforms() error {
	for _, transform := range p.Schema.Transforms {
		f, err := newExpression(p.env, transform.Name, transform.Expression)
		if err != nil {
			return errs.New(errs.KindOf(err), "transform [%s]: %w", transform.Name, err)
		}
		p.transforms = append(p.transforms, f)
		p.use(f.inputs)
	}
	var err error
	if p.filter, err = p.compileFilter(p.Schema.Filter); p.filter != nil {
		p.use(p.filter.inputs)
	}
	return err
}

func (p *Pipeline) compileFilter(filter json.RawMessage) (*formula, error) {
	if filter == nil {
		return nil, nil
	}
	f, err := newFilter(p.env, filter)
	if err != nil {
		return nil, errs.New(errs.KindOf(err), "the filter: %w", err)
	}
	return f, nil
}

func (p *Pipeline) use(names []string) {
	for _, name := range names {
		p.used[name] = true
	}
}
