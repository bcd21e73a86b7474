package rewrite

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
)

// readJSONLeaves has scans read the values that a node takes out of stored JSON, so that no object is put together.
func readJSONLeaves(node plan.Node) plan.Node {
	return plan.ReadInScans(node, func(e *expr.Expr) *plan.Derivation {
		document, keys, isLeaf := function.JSONValueOf(e)
		if !isLeaf {
			if document, keys = function.JSONQueryOf(e); document == nil {
				return nil
			}
		}
		return &plan.Derivation{Source: document, From: func(f plan.Field) (plan.Field, bool) {
			// The overflow has no key that is a listed column.
			ok := (len(f.Path) == 1 || f.AsSent) && f.Listed.Index(keys[0]) < 0
			return plan.Field{Path: slices.Concat(f.Path, keys), AsSent: !isLeaf}, ok
		}}
	})
}
