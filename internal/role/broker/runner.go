package broker

import (
	"context"
	"maps"
	"slices"

	"github.com/ogham-db/ogham/internal/cluster/scatter"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/fragment"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/rewrite"
)

// runner runs the plans of one query on a snapshot. It implements native.Runner.
type runner struct {
	*snapshot
	options Options
	// concurrent lets several workers emit at once.
	concurrent bool
	// text has the query's language, text and parameters, and counts its plans.
	text fragment.Recipe
}

// Env implements native.Runner.
func (r *runner) Env() *expr.Env { return r.env(r.options) }

// Run implements native.Runner.
func (r *runner) Run(ctx context.Context, node plan.Node, emit Emit) error {
	job := fair.From(ctx)
	job.Pace()
	defer job.Leave()
	node, err := r.optimize(ctx, node)
	if err != nil {
		return err
	}
	defer func() { r.text.Earlier++ }()
	return r.cached(node, emit, func(emit Emit) error { return r.execute(ctx, node, nil, emit) })
}

func (r *runner) optimize(ctx context.Context, node plan.Node) (plan.Node, error) {
	if !r.options.unnestMultiValues {
		if err := refuseMultiValueKeys(node); err != nil {
			return nil, err
		}
	}
	node, err := rewrite.Apply(ctx, node)
	if err != nil {
		return nil, err
	}
	return rewrite.ChooseProjections(node, r.options.projections), nil
}

func (r *runner) execute(ctx context.Context, node plan.Node, profile exec.Profile, emit Emit) error {
	rows := &storage{snapshot: r.snapshot, query: scatter.Query{Tenant: r.tenant, Priority: r.options.admission.Priority, Root: node}}
	defer rows.release()
	query := exec.Query{Plan: node, Storage: rows, Profile: profile, Caching: r.options.caching, Limits: r.options.limits, Concurrent: r.concurrent}
	query.Caching.Tenant, query.Caching.Scope, query.Unfinished = string(r.tenant), r.scope(), r.text.Upkeep != nil
	progressive := r.options.watcher != nil && profile == nil
	if progressive || !r.isLocal(node) {
		query.Remote, rows.query.Recipe, rows.query.Lookups = rows, r.recipe(), r.lookups()
	}
	if progressive {
		return r.broker.config.Engine.RunProgressively(ctx, query, rows.pieces, *r.options.watcher, emit)
	}
	return r.broker.config.Engine.Run(ctx, query, emit)
}

// scope is what functions may depend on without showing it in a plan.
func (r *runner) scope() string {
	return string(r.tenant) + " " + string(r.text.Language) + " " + r.options.Zone.String() + r.rowFilters()
}

// recipe returns what another server needs to arrive at the same plan.
func (r *runner) recipe() *fragment.Recipe {
	recipe, o := r.text, r.options
	recipe.Zone, recipe.NowMillis, recipe.ApproximateCountDistinct = o.Zone.String(), o.nowMillis, o.approximateCountDistinct
	recipe.KeepSketches, recipe.Projections = o.keepSketches, o.projections
	if recipe.Language != fragment.Native && o.outerLimit != plan.NoLimit {
		recipe.OuterLimit = &o.outerLimit
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	recipe.Tables, recipe.OnlyNumbers = slices.Clone(r.planned.Tables), slices.Clone(r.planned.OnlyNumbers)
	for i, table := range recipe.Tables {
		recipe.Tables[i].Forms = maps.Clone(table.Forms) // a later plan may add to them while this one is being sent
	}
	return &recipe
}

func refuseMultiValueKeys(root plan.Node) (err error) {
	plan.Walk(root, func(node plan.Node) bool {
		if unnest, is := node.(*plan.Unnest); is && unnest.KeepEmpty {
			err = errs.Invalid("cannot group by the multi-value string [%s] while the context key [groupByEnableMultiValueUnnesting] is false; "+
				"group by MV_TO_ARRAY of it", unnest.List)
		}
		return err == nil
	})
	return err
}
