package function

import (
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// List kernels work on the positions of elements and take them once at the end, so that one kernel serves
// every type of element, and coded elements stay coded.

// nowhere is the position of an element that is null because it does not exist.
const nowhere = math.MaxUint32

// takeOrNull is Take for positions that may be nowhere. It overwrites them.
func takeOrNull(a *vector.Arena, v *vector.Vector, positions []uint32) *vector.Vector {
	var absent vector.Mask
	for i, position := range positions {
		if position == nowhere {
			if absent == nil {
				absent = a.Mask(len(positions))
			}
			absent.Set(i)
			positions[i] = 0
		}
	}
	switch {
	case absent == nil:
		return v.Take(a, positions)
	case v.Len == 0:
		return nullRows(v.Type, len(positions))
	case v.Domain != nil && v.Domain.Distinct():
		taken := v.Take(a, positions)
		taken.Low = 0
		for i := range absent.All() {
			taken.Codes[i] = 0
		}
		return taken
	}
	for i := range absent.All() {
		positions[i] = uint32(v.Len)
	}
	return vector.Concat(a, v.Type, []*vector.Vector{v, nullRows(v.Type, 1)}).Take(a, positions)
}

// pickElements returns, for each row of a flat list, the element whose position pick returns.
func pickElements(a *vector.Arena, lists *vector.Vector, pick func(row, from, to int) uint32) *vector.Vector {
	positions := a.Codes(lists.Len)
	for row := range positions {
		from, to := lists.Span(row)
		positions[row] = pick(row, from, to)
	}
	return takeOrNull(a, lists.Elements, positions)
}

// onlyElements returns the element of each list that has just one, and null for the others.
func onlyElements(a *vector.Arena, lists *vector.Vector) *vector.Vector {
	return pickElements(a, lists, func(_, from, to int) uint32 {
		if to-from != 1 {
			return nowhere
		}
		return uint32(from)
	})
}

// buildLists fills each row of out that is not null with the elements whose positions add appends,
// of which there are at most room in all.
func buildLists(a *vector.Arena, out, elements *vector.Vector, room int, add func(positions []uint32, row int) []uint32) {
	positions := a.Codes(room)[:0]
	for row := range out.Len {
		if !out.IsNull(row) {
			positions = add(positions, row)
		}
		out.Offsets[row+1] = uint32(len(positions))
	}
	out.Elements = takeOrNull(a, elements, positions)
}

func appendSpan(positions []uint32, from, to int) []uint32 {
	for position := from; position < to; position++ {
		positions = append(positions, uint32(position))
	}
	return positions
}

// singletons returns lists of one value each, or null in the given rows.
func singletons(a *vector.Arena, values *vector.Vector, nulls vector.Mask, t types.Type) *vector.Vector {
	lists := a.Flat(t, values.Len)
	lists.Nulls = nulls
	buildLists(a, lists, values, values.Len, func(positions []uint32, row int) []uint32 { return append(positions, uint32(row)) })
	return lists
}

// nullIfEmpty marks the empty rows of a flat list as null, as a multi-value string's must be.
func nullIfEmpty(a *vector.Arena, lists *vector.Vector) {
	lists.Nulls = nil
	for row := range lists.Len {
		if lists.Offsets[row] == lists.Offsets[row+1] {
			lists.SetNull(a, row)
		}
	}
}

// asArray takes a multi-value string as an array, and any other value that is not one as an array of itself.
func asArray(e *expr.Expr) *expr.Expr { return convert(nil, e, types.ArrayOf(e.Type.Element())) }

// flattenLists joins the lists inside each list.
var flattenLists = reshaping(func(a *vector.Arena, args []*vector.Vector, result types.Type) *vector.Vector {
	outer := args[0].Flatten(a)
	inner, out := outer.Elements.Flatten(a), a.Flat(result, outer.Len)
	for row, offset := range outer.Offsets {
		out.Offsets[row] = inner.Offsets[offset]
	}
	out.Nulls, out.Elements = outer.Nulls, inner.Elements
	return out
})

// checkProduct passes on the first list, null where any is, unless the lists have too many combinations.
var checkProduct = &expr.Kernel{Run: func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
	total := 0.0
	for row := range out.Len {
		product := 1.0
		for _, list := range args {
			product *= float64(max(1, list.Offsets[row+1]-list.Offsets[row]))
		}
		total += product
	}
	if total > float64(batchElementLimit()) {
		return listTooLong()
	}
	buildLists(a, out, args[0].Elements, args[0].Elements.Len, func(positions []uint32, row int) []uint32 {
		from, to := args[0].Span(row)
		return appendSpan(positions, from, to)
	})
	return nil
}}

func checkedProduct(lists []*expr.Expr) *expr.Expr {
	if len(lists) == 1 {
		return lists[0]
	}
	return expr.Call("CHECK_PRODUCT", lists[0].Type, checkProduct, slices.Clone(lists)...)
}

// mapProduct returns the array of body's values for each combination of the lists' elements.
func mapProduct(lists []*expr.Expr, elements []*expr.Column, body *expr.Expr) *expr.Expr {
	if len(lists) == 1 {
		return expr.Map(lists[0], elements[0], body)
	}
	inner := mapProduct(lists[1:], elements[1:], body)
	return expr.Call("FLATTEN", inner.Type, flattenLists, expr.Map(checkedProduct(lists), elements[0], inner))
}

// anyTrue is the three-valued OR of a list of conditions.
var anyTrue = &expr.Kernel{Run: func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
	offsets, conditions := args[0].Offsets, args[0].Elements.Flatten(a)
	for row := range out.Longs {
		var found int64
		unknown := false
		for i := offsets[row]; i < offsets[row+1]; i++ {
			if conditions.IsNull(int(i)) {
				unknown = true
			} else {
				found |= conditions.Longs[i]
			}
		}
		if out.Longs[row] = found; unknown && found == 0 {
			out.SetNull(a, row)
		}
	}
	return nil
}}

func anyOf(conditions *expr.Expr) *expr.Expr {
	return expr.Call("ANY", types.Boolean, anyTrue, conditions)
}

// keepFlagged keeps the elements of the first list for which the second, of the same shape, is true.
var keepFlagged = &expr.Kernel{Run: func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
	lists, flags := args[0], args[1].Elements.Flatten(a)
	buildLists(a, out, lists.Elements, flags.Len, func(positions []uint32, row int) []uint32 {
		for i, to := lists.Span(row); i < to; i++ {
			if flags.Longs[i] != 0 && !flags.IsNull(i) {
				positions = append(positions, uint32(i))
			}
		}
		return positions
	})
	return nil
}}

// FilterList returns the elements of an array or multi-value string for which a condition on element is true.
func FilterList(list *expr.Expr, element *expr.Column, condition *expr.Expr) *expr.Expr {
	array := asArray(list)
	kept := expr.Call("FILTER", array.Type, keepFlagged, array, expr.Map(array, element, condition))
	if list.Type == types.MultiString {
		return convert(nil, kept, types.MultiString)
	}
	return kept
}
