package join

import (
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

// checkHiding refuses a pipeline whose waiting events would hold what the table's hiding rules remove from its rows,
// or whose keys those rules would keep from matching.
func (c *compiled) checkHiding(hiding *pipeline.Rules) error {
	if !hiding.Hides() {
		return nil
	}
	made := map[*expr.Column][]*expr.Expr{}
	plan.Walk(c.root, func(node plan.Node) bool {
		var assignments []plan.Assignment
		switch n := node.(type) {
		case *plan.Project:
			assignments = n.Output
		case *plan.Unnest:
			made[n.Element] = []*expr.Expr{n.List}
		case *plan.Aggregate:
			for _, m := range n.Measures {
				made[m.Column] = m.Call.Args
			}
			assignments = n.Keys
		}
		for _, a := range assignments {
			if a.Column != a.Value {
				made[a.Column] = []*expr.Expr{a.Value}
			}
		}
		return true
	})
	for _, in := range c.inputs {
		feeds := map[string][]string{}
		for _, output := range c.root.Columns() {
			for _, source := range sourcesOf(output, made) {
				if slices.Contains(in.node.Output, source) && output.Name != types.TimeColumn {
					feeds[source.Name] = append(feeds[source.Name], output.Name)
				}
			}
		}
		if err := hiding.CheckColumns(in.stream.Columns, feeds); err != nil {
			return in.blame(err)
		}
		for _, pair := range in.compared {
			if slices.ContainsFunc(pair[0], hiding.Hashes) != slices.ContainsFunc(pair[1], hiding.Hashes) {
				return errs.Invalid("a rule hashes only one side of the key %v = %v, so nothing would match; name both in it", pair[0], pair[1])
			}
		}
	}
	return hiding.Err()
}

// sourcesOf returns a column, and all that it is made from.
func sourcesOf(column *expr.Column, made map[*expr.Column][]*expr.Expr) []*expr.Column {
	found := []*expr.Column{column}
	for i := 0; i < len(found); i++ {
		for _, source := range expr.Columns(made[found[i]]...) {
			if !slices.Contains(found, source) {
				found = append(found, source)
			}
		}
	}
	return found
}

// keyColumns names the columns of an input that its own key, or one that it wants of a later input, is made from.
func (c *compiled) keyColumns(input int) (names []string) {
	for i, in := range c.inputs {
		for _, pair := range in.compared {
			if i == input {
				names = append(names, pair[0]...)
			} else if in.parent == input {
				names = append(names, pair[1]...)
			}
		}
	}
	return names
}
