package pipeline

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/native"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/sql"
	"github.com/ogham-db/ogham/sql/nrql"
)

// ruleFormula is an expression of a rule. Its inputs are dotted names.
type ruleFormula struct {
	*formula
	reads map[string]reading
}

// reading is how a name is looked up.
type reading struct {
	name   string
	isNRQL bool // it is also sought among OpenTelemetry's attributes
	boxed  bool // the expression steps into it
}

// places returns the dotted names that are read, the one that counts most last.
func (r reading) places() []string {
	if r.isNRQL && r.name != types.TimeColumn {
		return []string{"resource." + r.name, "attributes." + r.name, r.name}
	}
	return []string{r.name}
}

// newRuleFormula compiles the value of a field or, without a name, a condition. It changes the expression.
func newRuleFormula(env *expr.Env, name string, written *sql.RuleExpr) (f *ruleFormula, err error) {
	e := written.SQL
	if e == nil {
		if e, err = nrql.ParseExpr(written.NRQL, nil); err != nil {
			return nil, err
		}
	}
	f = &ruleFormula{reads: map[string]reading{}}
	var names []string
	stepsInto := map[sql.Expr]bool{}
	sql.Walk(e, func(e sql.Expr) bool {
		switch e := e.(type) {
		case *sql.Column:
			name := sql.DottedName(e.Path)
			if e.Path = []string{name}; !slices.Contains(names, name) {
				names = append(names, name)
			}
			f.reads[name] = reading{name, written.SQL == nil, f.reads[name].boxed || stepsInto[e]}
		case *sql.Call:
			if e.Name == sql.OpItem || e.Name == sql.OpField {
				stepsInto[e.Args[0]] = true
			}
			err = checkRuleCall(e, err)
		case *sql.Subquery, *sql.Param:
			err = errs.Invalid("a rule cannot have a subquery or a parameter")
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	f.formula, err = newFormula(name, func(scope native.Scope) (binding, error) {
		values := make([]*expr.Expr, len(names))
		for i, name := range names {
			if values[i] = scope(name); values[i] == nil && f.reads[name].boxed {
				values[i] = expr.Null(types.JSON)
			} else if values[i] == nil {
				values[i] = expr.Null(types.Null)
			}
		}
		value, err := binder.BindOnEvent(env, e, names, values, name == "")
		return binding{values: []*expr.Expr{value}}, err
	})
	f.prepared = true
	return f, err
}

func checkRuleCall(call *sql.Call, earlier error) error {
	switch {
	case slices.Contains([]string{"CURRENT_TIMESTAMP", "CURRENT_DATE", "LOCALTIMESTAMP", "NOW"}, call.Name):
		return errs.Invalid("a rule cannot read the clock, since it must treat an event alike whenever that is read")
	case call.Name == "SEARCH" && len(call.Args) == 1, call.Name == function.AsSentName && len(call.Args) == 0:
		return errs.Invalid("in a rule, %s must name the field that it reads", call.Name)
	}
	return earlier
}

// columns returns the top-level fields in which the inputs may be.
func (f *ruleFormula) columns() (names []string) {
	for _, read := range f.reads {
		for _, place := range read.places() {
			for end := len(place); end > 0; end = strings.LastIndexByte(place[:end], '.') {
				names = append(names, place[:end])
			}
		}
	}
	return names
}

// operand is what a batch has under one name. The formulas of all rules share it.
type operand struct {
	leaves []segment.Leaf
	dense  *vector.Vector // once needed, unless there are several leaves
	owned  bool           // its text no longer points into the input, so kernels may keep it

	// For text with few distinct values: those, the first of which is null, and the place of each row's.
	distinct *vector.Vector
	codes    []uint32
	counted  bool
}

func (s *shaper) operandOf(read reading) *operand {
	if known := s.operandsByName[read]; known != nil {
		return known
	}
	o := new(operand)
	for _, place := range read.places() {
		for _, leaf := range s.leavesAt(place) {
			switch t := leaf.Values.Type; {
			case read.boxed:
				boxed := s.arena.Flat(types.JSON, leaf.Values.Len)
				for i := range boxed.Objects {
					boxed.Objects[i] = valueAt(leaf.Values, i)
				}
				o.leaves = append(o.leaves, segment.Leaf{Path: leaf.Path, Rows: leaf.Rows, Values: boxed})
			case t == types.JSON || t.IsList():
				o.leaves = s.sortOperands(new(formula), leaf).appendLeaves(o.leaves, leaf.Path)
			default:
				o.leaves = append(o.leaves, leaf)
			}
		}
	}
	s.operandsByName[read] = o
	return o
}

// leavesAt returns the values at a dotted name, with objects put together.
func (s *shaper) leavesAt(name string) (found []segment.Leaf) {
	if name == types.TimeColumn {
		return s.peekTimes()
	}
	var below []segment.Leaf
	for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '.') {
		for _, leaf := range s.leavesOf(name[:end]) {
			switch steps, rest, fits := follow(leaf.Path, name); {
			case !fits || leaf.Values.Len == 0:
			case steps < len(leaf.Path):
				leaf.Path = leaf.Path[steps-1:]
				below = append(below, leaf)
			case rest == "":
				found = appendValues(s.arena, found, name, leaf.Rows, leaf.Values)
			case leaf.Values.Type == types.JSON:
				members := s.arena.Flat(types.JSON, leaf.Values.Len)
				for i, object := range leaf.Values.Objects {
					members.Objects[i] = memberAt(object, rest)
				}
				found = appendValues(s.arena, found, name, leaf.Rows, members)
			}
		}
	}
	return append(found, s.whole(below)...)
}

// follow returns how many steps of a path a dotted name begins with, and the rest of the name. They fit if either ends there.
func follow(path []string, name string) (steps int, rest string, fits bool) {
	for i, step := range path {
		if !isWithin(name, step) {
			return 0, "", false
		} else if len(name) == len(step) {
			return i + 1, "", true
		}
		name = name[len(step)+1:]
	}
	return len(path), name, true
}

func memberAt(value any, name string) any {
	object, _ := value.(map[string]any)
	found := object[name]
	for end := strings.LastIndexByte(name, '.'); found == nil && end > 0 && object != nil; end = strings.LastIndexByte(name[:end], '.') {
		found = memberAt(object[name[:end]], name[end+1:])
	}
	return found
}

// peekTimes returns the times that the time columns give, before the spec has read them.
func (s *shaper) peekTimes() (found []segment.Leaf) {
	for _, name := range slices.Backward(s.timeColumns) {
		for _, leaf := range s.whole(s.leavesOf(name)) {
			times := s.arena.Flat(types.Timestamp, leaf.Values.Len)
			for i := range times.Longs {
				var err error
				if times.Longs[i], err = s.timeAt(name, &s.timeFormat, leaf.Values, i); err != nil {
					times.SetNull(s.arena, i)
				}
			}
			found = appendValues(s.arena, found, types.TimeColumn, leaf.Rows, times)
		}
	}
	return found
}

func (s *shaper) own(o *operand) *operand {
	for i, leaf := range o.leaves {
		if !o.owned && leaf.Values.Type == types.String {
			o.leaves[i], o.dense = s.operands(new(formula), o.leaves[i:i+1])[0], nil
		}
	}
	o.owned = true
	return o
}

func (s *shaper) denseOf(o *operand) *vector.Vector {
	if o.dense == nil && len(o.leaves) == 0 {
		o.dense = vector.Constant(types.Null, nil, s.rows)
	} else if o.dense == nil {
		o.dense = spread(s.arena, o.leaves[0], s.rows)
	}
	return o.dense
}

// hasFewValues reports whether an operand of at most one leaf is text that is worth evaluating by its distinct values.
func (s *shaper) hasFewValues(o *operand) bool {
	if o.counted || len(o.leaves) == 0 || o.leaves[0].Values.Type != types.String {
		return o.distinct != nil
	}
	o.counted = true
	var slots [vector.BatchRows]uint16
	leaf, codes, distinct := o.leaves[0], s.arena.Codes(s.rows), append(s.arena.Strings(s.rows/4 + 1)[:0], "")
	clear(codes)
	for i, row := range rowsOf(s.arena, leaf) {
		text := leaf.Values.Strings[i]
		slot := xxh3.HashString(text) % vector.BatchRows
		for slots[slot] != 0 && distinct[slots[slot]] != text {
			slot = (slot + 1) % vector.BatchRows
		}
		if slots[slot] == 0 {
			if len(distinct) > min(s.rows/4, 100+i/2) {
				return false
			}
			slots[slot], distinct = uint16(len(distinct)), append(distinct, s.arena.Text([]byte(text)))
		}
		codes[row] = uint32(slots[slot])
	}
	o.distinct, o.codes = s.arena.Blank(types.String, len(distinct)), codes
	o.distinct.Strings = distinct
	o.distinct.SetNull(s.arena, 0)
	return true
}

// evaluateAll computes a formula for every row at once. It returns nil if an input has several types, or a row fails.
func (s *shaper) evaluateAll(f *ruleFormula) *vector.Vector {
	operands := make([]*operand, len(f.inputs))
	batch := vector.Batch{Len: s.rows, Columns: s.arena.Vectors(len(operands))}
	for i, name := range f.inputs {
		if operands[i] = s.operandOf(f.reads[name]); len(operands[i].leaves) > 1 {
			return nil
		}
		batch.Columns[i] = s.denseOf(operands[i])
	}
	bound := f.boundTo(batch.Columns)
	var codes []uint32
	switch {
	case bound.err != nil || !hasCalls(bound.values[0]):
	case len(operands) == 1 && s.hasFewValues(operands[0]):
		batch.Len, batch.Columns[0], codes = operands[0].distinct.Len, operands[0].distinct, operands[0].codes
	default:
		for i, o := range operands {
			batch.Columns[i] = s.denseOf(s.own(o))
		}
	}
	result, err := bound.run(s.arena, batch)
	if err != nil || codes == nil {
		return result
	}
	return result.Take(s.arena, codes)
}

func hasCalls(e *expr.Expr) bool { return e.Op == expr.OpCall || slices.ContainsFunc(e.Args, hasCalls) }

// evaluateSome computes a formula for some rows, each by its own types, and adds those that fail to a mask.
func (s *shaper) evaluateSome(f *ruleFormula, rows, failed vector.Mask) []segment.Leaf {
	if !rows.Any() {
		return nil
	}
	defer func(dropped vector.Mask) { s.dropped = dropped }(s.dropped)
	s.dropped = s.inverse(rows)
	input := func(name string) []segment.Leaf { return s.own(s.operandOf(f.reads[name])).leaves }
	return s.evaluate(f.formula, input, func(row int, _ error) { failed.Set(row) })
}

func (s *shaper) inverse(rows vector.Mask) vector.Mask {
	others := s.arena.CopyMask(rows, s.rows)
	others.Invert(s.rows)
	return others
}

// rowsWhere returns the rows, of those that are still in, for which a condition holds.
func (s *shaper) rowsWhere(f *ruleFormula, failed vector.Mask) vector.Mask {
	holds := s.arena.Mask(s.rows)
	if result := s.evaluateAll(f); result != nil {
		for row, value := range result.Longs[:s.rows] {
			if value != 0 {
				holds.Set(row)
			}
		}
		holds.AndNot(result.Nulls)
	} else {
		for _, leaf := range s.evaluateSome(f, s.inverse(s.dropped), failed) {
			for i, row := range rowsOf(s.arena, leaf) {
				if leaf.Values.Longs[i] != 0 {
					holds.Set(int(row))
				}
			}
		}
	}
	holds.AndNot(s.dropped)
	return holds
}

// valuesOf computes a field for some rows.
func (s *shaper) valuesOf(f *ruleFormula, rows, failed vector.Mask) (leaves []segment.Leaf) {
	rest := rows
	if result := s.evaluateAll(f); result != nil {
		// The type of a result must not depend on what other rows have in a field that its own row lacks.
		complete := s.arena.CopyMask(rows, s.rows)
		for _, name := range f.inputs {
			if o := s.operandOf(f.reads[name]); len(o.leaves) > 0 {
				complete.AndNot(s.denseOf(o).Nulls)
			}
		}
		if complete.Count() == s.rows {
			return appendValues(s.arena, nil, f.name, nil, result)
		}
		some := complete.Rows(s.arena)
		leaves, rest = appendValues(s.arena, nil, f.name, some, result.Take(s.arena, some)), s.arena.CopyMask(rows, s.rows)
		rest.AndNot(complete)
	}
	return append(leaves, s.evaluateSome(f, rest, failed)...)
}
