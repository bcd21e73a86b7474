package broker

import (
	"context"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/rewrite"
)

// runner runs plans on a snapshot. It implements native.Runner.
type runner struct {
	*snapshot
	options Options
}

// Env implements native.Runner.
func (r runner) Env() *expr.Env { return r.env(r.options) }

// Run implements native.Runner.
func (r runner) Run(ctx context.Context, node plan.Node, emit Emit) error {
	node, err := r.optimize(node)
	if err != nil {
		return err
	}
	return r.execute(ctx, node, nil, emit)
}

func (r runner) optimize(node plan.Node) (plan.Node, error) {
	if !r.options.unnestMultiValues {
		if err := refuseMultiValueKeys(node); err != nil {
			return nil, err
		}
	}
	return rewrite.Apply(node)
}

func (r runner) execute(ctx context.Context, node plan.Node, profile exec.Profile, emit Emit) error {
	borrowed := &storage{snapshot: r.snapshot, plan: node}
	defer borrowed.release()
	return r.broker.config.Engine.Run(ctx, exec.Query{Plan: node, Storage: borrowed, Profile: profile}, emit)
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
