package rewrite

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

// readJSONLeaves has scans read the values that a node takes out of stored JSON, so that no object is put together.
func readJSONLeaves(node plan.Node) plan.Node {
	if !slices.ContainsFunc(plan.Exprs(node), hasJSONValue) {
		return node
	}
	sources := slices.Clone(plan.Inputs(node))
	if len(sources) == 0 {
		sources = []plan.Node{node}
	}
	changed := plan.MapExprs(node, func(e *expr.Expr) *expr.Expr {
		return expr.Rewrite(e, func(e *expr.Expr) *expr.Expr {
			document, keys, ok := function.JSONValueOf(e)
			for i := 0; ok && i < len(sources); i++ {
				if source, column := (leaf{keys, e.Type}).addTo(sources[i], document); column != nil {
					sources[i] = source
					return column
				}
			}
			return nil
		})
	})
	if scan, ok := changed.(*plan.Scan); ok {
		scan.Fields = sources[0].(*plan.Scan).Fields
		return scan
	}
	return plan.WithInputs(changed, sources...)
}

func hasJSONValue(e *expr.Expr) bool {
	_, _, ok := function.JSONValueOf(e)
	return ok || slices.ContainsFunc(e.Args, hasJSONValue)
}

// leaf is a place in a document, and the type to read it as.
type leaf struct {
	keys []string
	as   types.Type
}

// addTo returns a plan that also has a column for the leaf. The column is nil unless the document comes
// unchanged from a scan.
func (l leaf) addTo(node plan.Node, document *expr.Column) (plan.Node, *expr.Column) {
	switch n := node.(type) {
	case *plan.Scan:
		return l.addToScan(n, document)
	case *plan.Project:
		i := slices.IndexFunc(n.Output, func(a plan.Assignment) bool { return a.Column == document })
		if i < 0 {
			return node, nil
		}
		input, column := l.addTo(n.Input, n.Output[i].Value)
		if passed := (plan.Assignment{Column: column, Value: column}); column != nil && !slices.Contains(n.Output, passed) {
			node = &plan.Project{Input: input, Output: append(slices.Clip(n.Output), passed)}
		}
		return node, column
	case *plan.Aggregate, *plan.Union:
		return node, nil
	}
	inputs := slices.Clone(plan.Inputs(node))
	for i, input := range inputs {
		if changed, column := l.addTo(input, document); column != nil {
			inputs[i] = changed
			return plan.WithInputs(node, inputs...), column
		}
	}
	return node, nil
}

func (l leaf) addToScan(scan *plan.Scan, document *expr.Column) (plan.Node, *expr.Column) {
	i := slices.IndexFunc(scan.Fields, func(f plan.Field) bool { return f.Column == document })
	if i < 0 || len(scan.Fields[i].Path) > 1 {
		return scan, nil
	}
	path := slices.Concat(scan.Fields[i].Path, l.keys)
	for _, known := range scan.Fields {
		if known.Column.Type == l.as && slices.Equal(known.Path, path) {
			return scan, known.Column
		}
	}
	wider, column := *scan, expr.NewColumn(strings.Join(path, "."), l.as)
	wider.Fields = append(slices.Clip(scan.Fields), plan.Field{Column: column, Path: path})
	return &wider, column
}
