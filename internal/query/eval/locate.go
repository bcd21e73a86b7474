package eval

import (
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/index"
)

// Indexes is the block indexes of some stored rows. Columns go by position.
type Indexes interface {
	// Blocks returns a column's index, or nil.
	Blocks(column int) *index.Blocks
	// Used is told of each column whose index gave an answer.
	Used(column int)
}

// Locate returns the only blocks in which rows may pass, or nil if the indexes do not tell.
// It uses only what is known already, so may tell more once some rows have been tested.
func (c *Condition) Locate(indexes Indexes) vector.Mask { return locate(c.root, indexes) }

func locate(t test, indexes Indexes) vector.Mask {
	each := func(t test) vector.Mask { return locate(t, indexes) }
	switch t := t.(type) {
	case allOf:
		return blocksOfAll(t, each)
	case anyOf:
		return blocksOfAny(t, each)
	case *columnTest:
		x := indexes.Blocks(t.position)
		if x == nil {
			return nil
		}
		blocks := t.locate(x)
		if blocks != nil {
			indexes.Used(t.position)
		}
		return blocks
	}
	return nil
}

func blocksOfAll[T any](conditions []T, locate func(T) vector.Mask) (blocks vector.Mask) {
	for _, condition := range conditions {
		if found := locate(condition); found != nil {
			blocks = restrict(found, blocks)
		}
	}
	return blocks
}

func blocksOfAny[T any](conditions []T, locate func(T) vector.Mask) (blocks vector.Mask) {
	for _, condition := range conditions {
		found := locate(condition)
		if found == nil {
			return nil
		}
		found.Or(blocks)
		blocks = found
	}
	return blocks
}

func (t *columnTest) locate(x *index.Blocks) vector.Mask {
	switch {
	case t.input.IsList():
		return locateLists(t.condition, x)
	case x.Domain == nil && t.isRanges && !t.nullPasses:
		return t.numbers.locate(x)
	case x.Domain == nil:
		return nil
	}
	set := t.setFor(x.Domain)
	if !set.known.Load() {
		return nil
	}
	if !set.scattered {
		return set.ranges.locate(x)
	}
	finder := x.Find()
	for code := range set.bits.All() {
		if !finder.Add(int64(code), int64(code)) {
			break
		}
	}
	return finder.Found()
}

func (rs ranges) locate(x *index.Blocks) vector.Mask {
	finder := x.Find()
	for _, r := range rs {
		if !finder.Add(r.low, r.high) {
			break
		}
	}
	return finder.Found()
}

// locateLists answers for a condition that asks whether any element of a column compares so with constants.
func locateLists(e *expr.Expr, x *index.Blocks) vector.Mask {
	each := func(arg *expr.Expr) vector.Mask { return locateLists(arg, x) }
	switch e = e.Untyped(); {
	case e.Op == expr.OpAnd:
		return blocksOfAll(e.Args, each)
	case e.Op == expr.OpOr:
		return blocksOfAny(e.Args, each)
	case e.Op != expr.OpCall || e.Name != "ANY" || e.Args[0].Op != expr.OpMap:
		return nil
	}
	list, element, body := e.Args[0].Args[0].Untyped(), e.Args[0].Args[1], e.Args[0].Args[2]
	if list.Op == expr.OpCall && list.Name == "VALUES" { // which only adds nulls
		list = list.Args[0].Untyped()
	}
	if list.Op != expr.OpColumn || !isRangeCondition(body) || passesNull(body, element) {
		return nil
	}
	switch sorted, isSorted := x.Domain.(vector.Sorted); {
	case isSorted:
		return solve(body, codeLine(sorted)).locate(x)
	case x.Domain == nil && element.Type != types.String:
		return solve(body, numberLine(element.Type)).locate(x)
	}
	return nil
}

func passesNull(condition *expr.Expr, column *expr.Column) bool {
	return expr.Substitute(condition, map[*expr.Column]*expr.Expr{column: expr.Null(column.Type)}).Is(true)
}
