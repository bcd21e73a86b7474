package plan

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/query/expr"
)

// Derivation is another way to read the stored values that a column comes from.
type Derivation struct {
	Source *expr.Column
	// From returns the new field, still without a column, given that of the source. It may refuse.
	From func(Field) (Field, bool)
}

// ReadInScans replaces parts of a node's own expressions by new fields of scans. Derive returns nil for a part
// to leave. So is one left whose source does not come unchanged from a scan. Inputs may gain columns.
func ReadInScans(node Node, derive func(*expr.Expr) *Derivation) Node {
	var isWanted func(e *expr.Expr) bool
	isWanted = func(e *expr.Expr) bool { return derive(e) != nil || slices.ContainsFunc(e.Args, isWanted) }
	if !slices.ContainsFunc(Exprs(node), isWanted) {
		return node
	}
	sources := slices.Clone(Inputs(node))
	if len(sources) == 0 {
		sources = []Node{node}
	}
	changed := MapExprs(node, func(e *expr.Expr) *expr.Expr {
		return expr.Rewrite(e, func(e *expr.Expr) *expr.Expr {
			d := derive(e)
			for i := 0; d != nil && i < len(sources); i++ {
				if source, column := d.addTo(sources[i], d.Source, e); column != nil {
					sources[i] = source
					return column
				}
			}
			return nil
		})
	})
	if scan, ok := changed.(*Scan); ok {
		scan.Fields = sources[0].(*Scan).Fields
		return scan
	}
	return WithInputs(changed, sources...)
}

// addTo returns a plan that also has a column in place of an expression. That is nil if the source leads to no scan.
func (d *Derivation) addTo(node Node, source *expr.Column, replaced *expr.Expr) (Node, *expr.Column) {
	switch n := node.(type) {
	case *Scan:
		return d.addToScan(n, source, replaced)
	case *Project:
		i := slices.IndexFunc(n.Output, func(a Assignment) bool { return a.Column == source })
		if i < 0 {
			return node, nil
		}
		input, column := d.addTo(n.Input, n.Output[i].Value, replaced)
		if passed := (Assignment{Column: column, Value: column}); column != nil && !slices.Contains(n.Output, passed) {
			node = &Project{Input: input, Output: append(slices.Clip(n.Output), passed)}
		}
		return node, column
	case *Aggregate, *Union:
		return node, nil
	}
	inputs := slices.Clone(Inputs(node))
	for i, input := range inputs {
		if changed, column := d.addTo(input, source, replaced); column != nil {
			inputs[i] = changed
			return WithInputs(node, inputs...), column
		}
	}
	return node, nil
}

func (d *Derivation) addToScan(scan *Scan, source *expr.Column, replaced *expr.Expr) (Node, *expr.Column) {
	i := slices.IndexFunc(scan.Fields, func(f Field) bool { return f.Column == source })
	if i < 0 {
		return scan, nil
	}
	added, ok := d.From(scan.Fields[i])
	if !ok {
		return scan, nil
	}
	for _, known := range scan.Fields {
		if known.Column.Type == replaced.Type && slices.Equal(known.Path, added.Path) && known.AsSent == added.AsSent && len(known.Listed) == len(added.Listed) {
			return scan, known.Column
		}
	}
	wider := *scan
	added.Column = expr.NewColumn(strings.Join(added.Path, "."), replaced.Type)
	wider.Fields = append(slices.Clip(scan.Fields), added)
	return &wider, added.Column
}
