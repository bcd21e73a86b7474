package pipeline

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/native"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// formula is a transform, a filter or a metric: one value from some fields of a row.
//
// Input fields have no fixed types, and a row's result must not depend on its neighbours in a batch. So rows are
// grouped by the types that they hold, and the formula is bound, once, to each such combination.
type formula struct {
	name   string
	inputs []string
	bind   func(native.Scope) (binding, error)
	// Filters and metrics see a list of strings as a multi-value string, and filters see booleans as text.
	multiValues, booleansAsText bool
	prepared                    bool // its inputs come as operands already

	mutex sync.Mutex
	bound map[string]*boundFormula
}

// binding is a formula for one combination of types: a value, or an aggregate of each row alone.
type binding struct {
	values []*expr.Expr // for an aggregate, its arguments and then which rows it takes
	call   *aggregate.Call
}

type boundFormula struct {
	binding
	program *eval.Program
	err     error
}

// newFormula checks a formula, and learns which fields it reads.
func newFormula(name string, bind func(native.Scope) (binding, error)) (*formula, error) {
	f := &formula{name: name, bind: bind, bound: map[string]*boundFormula{}}
	_, err := bind(func(name string) *expr.Expr {
		if !slices.Contains(f.inputs, name) {
			f.inputs = append(f.inputs, name)
		}
		return nil
	})
	return f, err
}

func newExpression(env *expr.Env, name, text string) (*formula, error) {
	return newFormula(name, func(scope native.Scope) (binding, error) {
		value, err := native.Expression(env, text, scope)
		return binding{values: []*expr.Expr{value}}, err
	})
}

func newFilter(env *expr.Env, text json.RawMessage) (*formula, error) {
	f, err := newFormula("filter", func(scope native.Scope) (binding, error) {
		condition, err := native.Filter(env, "filter", text, scope)
		return binding{values: []*expr.Expr{condition}}, err
	})
	f.multiValues, f.booleansAsText = true, true
	return f, err
}

// boundTo returns the formula for inputs of the types of some vectors.
func (f *formula) boundTo(inputs []*vector.Vector) *boundFormula {
	const mostKept = 1024
	var signature []byte
	for _, input := range inputs {
		signature = append(append(signature, input.Type.String()...), ' ')
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if bound := f.bound[string(signature)]; bound != nil {
		return bound
	}
	columns := make([]*expr.Column, len(inputs))
	for i, input := range inputs {
		columns[i] = expr.NewColumn(f.inputs[i], input.Type)
	}
	bound := new(boundFormula)
	bound.binding, bound.err = f.bind(func(name string) *expr.Expr {
		if at := slices.Index(f.inputs, name); at >= 0 && columns[at].Type != types.Null {
			return columns[at]
		}
		return nil
	})
	if bound.err == nil {
		bound.program = eval.Compile(columns, bound.values...)
	}
	if len(f.bound) == mostKept {
		clear(f.bound)
	}
	f.bound[string(signature)] = bound
	return bound
}

func (b *boundFormula) run(a *vector.Arena, batch vector.Batch) (*vector.Vector, error) {
	if b.err != nil {
		return nil, b.err
	}
	results, err := b.program.Run(a, batch)
	if err != nil {
		return nil, err
	}
	if b.call != nil {
		return aggregateEach(a, b.call, results)
	}
	// The expression has the last word on the type: a vector only has its layout.
	result := a.Copy(results.Columns[0].Flatten(a))
	result.Type = b.values[0].Type
	return result, nil
}

// evaluate computes a formula for the rows that are still in, as the leaves of a column. Input gives each of its
// fields, and fail is told of each row for which it cannot be computed.
func (s *shaper) evaluate(f *formula, input func(name string) []segment.Leaf, fail func(row int, err error)) (results []segment.Leaf) {
	parts := make([][]segment.Leaf, len(f.inputs))
	for i, name := range f.inputs {
		if parts[i] = input(name); !f.prepared {
			parts[i] = s.operands(f, parts[i])
		}
	}
	var compute func(bound *boundFormula, batch vector.Batch, rows []uint32)
	compute = func(bound *boundFormula, batch vector.Batch, rows []uint32) {
		switch values, err := bound.run(s.arena, batch); {
		case err == nil:
			results = appendValues(s.arena, results, f.name, rows, values)
		case len(rows) == 1:
			fail(int(rows[0]), err)
		default: // find the rows that are to blame
			half := len(rows) / 2
			compute(bound, batch.Slice(s.arena, 0, half), rows[:half])
			compute(bound, batch.Slice(s.arena, half, len(rows)), rows[half:])
		}
	}
	dense := map[*vector.Vector]*vector.Vector{nil: vector.Constant(types.Null, nil, s.rows)}
	for _, alike := range s.groupByTypes(parts) {
		batch := vector.Batch{Len: s.rows, Columns: s.arena.Vectors(len(parts))}
		for i, leaf := range alike.leaves {
			if dense[leaf.Values] == nil {
				dense[leaf.Values] = spread(s.arena, leaf, s.rows)
			}
			batch.Columns[i] = dense[leaf.Values]
		}
		if len(alike.rows) < s.rows {
			batch = batch.Take(s.arena, alike.rows)
		}
		compute(f.boundTo(batch.Columns), batch, alike.rows)
	}
	return results
}

// alikeRows is some rows, and for each input the leaf that all of them have their value in; a zero one if none.
type alikeRows struct {
	rows   []uint32
	leaves []segment.Leaf
}

func (s *shaper) groupByTypes(parts [][]segment.Leaf) []alikeRows {
	kept := s.arena.CopyMask(s.dropped, s.rows)
	kept.Invert(s.rows)
	selection := vector.Select(kept)
	if selection.Count == 0 {
		return nil
	}
	groups := []alikeRows{{rows: selection.Rows(s.arena)}}
	for _, leaves := range parts {
		if len(leaves) == 1 && leaves[0].Values.Len == s.rows {
			for i := range groups {
				groups[i].leaves = append(groups[i].leaves, leaves[0])
			}
			continue
		}
		leaves = append([]segment.Leaf{{}}, leaves...)
		leafOf := s.arena.Codes(s.rows)
		clear(leafOf)
		for at := 1; at < len(leaves); at++ {
			for _, row := range rowsOf(s.arena, leaves[at]) {
				leafOf[row] = uint32(at)
			}
		}
		var finer []alikeRows
		for _, group := range groups {
			rows := make([][]uint32, len(leaves))
			for _, row := range group.rows {
				rows[leafOf[row]] = append(rows[leafOf[row]], row)
			}
			for at := range leaves {
				if rows[at] != nil {
					finer = append(finer, alikeRows{rows[at], append(slices.Clip(group.leaves), leaves[at])})
				}
			}
		}
		groups = finer
	}
	return groups
}

// operands gives a column's values the types that a formula sees, and strings that it may keep.
func (s *shaper) operands(f *formula, leaves []segment.Leaf) (operands []segment.Leaf) {
	for _, leaf := range s.whole(leaves) {
		switch t := leaf.Values.Type; {
		case t == types.Boolean && f.booleansAsText:
			leaf = s.toStrings(leaf)
		case t == types.Boolean || t.IsTime():
			leaf.Values = s.arena.Copy(leaf.Values)
			leaf.Values.Type = types.Long
		case t == types.String:
			texts := s.arena.Flat(t, leaf.Values.Len)
			var buffer []byte
			for i, text := range leaf.Values.Strings {
				buffer = append(buffer[:0], text...)
				texts.Strings[i] = s.arena.Text(buffer)
			}
			leaf.Values = texts
		case t == types.JSON || t.IsList():
			operands = s.sortOperands(f, leaf).appendLeaves(operands, leaf.Path)
			continue
		}
		operands = append(operands, leaf)
	}
	return operands
}

func (s *shaper) sortOperands(f *formula, leaf segment.Leaf) *sorter {
	sorted := new(sorter)
	for i, row := range rowsOf(s.arena, leaf) {
		value := valueAt(leaf.Values, i)
		t := typeInExpressions(value)
		if list, _ := value.([]any); leaf.Values.Type == types.MultiString && len(list) == 1 {
			t = types.String
		} else if f.multiValues && t == types.ArrayOf(types.String) {
			t = types.MultiString
		}
		if value = types.Convert(value, t); value != nil {
			sorted.add(row, t, value)
		}
	}
	return sorted
}

// applyTransforms computes all transforms from the input's own fields, and only then lets them hide any.
func (s *shaper) applyTransforms() {
	results := make([][]segment.Leaf, len(s.transforms))
	for i, f := range s.transforms {
		note := s.misfit
		if f.name == types.TimeColumn {
			note = s.refuse
		}
		results[i] = s.evaluate(f, s.leavesOf, func(row int, err error) { note(row, fmt.Sprintf("transform [%s]: %v", f.name, err)) })
		results[i] = s.scrubResult(f.name, results[i])
	}
	for i, f := range s.transforms {
		if at, hides := s.byName[f.name]; f.name == types.TimeColumn {
			s.replaceTimes(results[i])
		} else if hides {
			s.columns[at].leaves = results[i]
		} else {
			s.byName[f.name] = len(s.columns)
			s.columns = append(s.columns, column{name: f.name, leaves: results[i], computed: true})
		}
	}
}

func (s *shaper) applyFilter(f *formula) {
	if f == nil {
		return
	}
	failing := s.arena.FullMask(s.rows)
	for _, leaf := range s.evaluate(f, s.leavesOf, func(row int, err error) { s.refuse(row, "the filter: "+err.Error()) }) {
		for i, row := range rowsOf(s.arena, leaf) {
			if leaf.Values.Longs[i] != 0 {
				failing.Clear(int(row))
			}
		}
	}
	s.dropped.Or(failing)
}
