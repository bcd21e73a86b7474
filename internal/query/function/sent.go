package function

import (
	"math"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// The names of the calls that a front end replaces by fields of scans.
const (
	AsSentName    = "AS_SENT"
	RowAsSentName = "ROW_AS_SENT"
)

func init() {
	JSON.define(AsSentName, "", "value any", "A column or path as JSON in which each value has the type that it was sent with; AS_SENT(*) is the whole row.",
		func(c *call) (*expr.Expr, error) { return convert(nil, c.args[0], types.JSON), nil })
	JSON.define("TYPEOF", "", "value any", "The type that a value was sent with: null, boolean, long, double, string, array or object.",
		func(c *call) (*expr.Expr, error) {
			value, name := c.args[0], c.args[0].Type.Form().String()
			if value.Type == types.JSON {
				return c.apply(types.String, formKernel)
			}
			if value.Type.IsTime() {
				name = value.Type.String()
			}
			return expr.Case(expr.IsNull(value), expr.Text(types.FormNull.String()), expr.Text(name)), nil
		})
}

// AsSent returns a stored column as JSON. Unless a scan takes it over, it gives the values that the column shows.
func AsSent(column *expr.Column) *expr.Expr {
	return expr.Call(AsSentName, types.JSON, reshaping(func(a *vector.Arena, args []*vector.Vector, to types.Type) *vector.Vector {
		return convertVector(a, args[0], column.Type, to, nil)
	}), column)
}

// RowAsSent stands for the stored row that a column is from. A scan must take it over.
func RowAsSent(column *expr.Column) *expr.Expr {
	return expr.Call(RowAsSentName, types.JSON, &expr.Kernel{Run: func(*vector.Arena, []*vector.Vector, *vector.Vector) error {
		return errs.New(errs.Unsupported, "AS_SENT(*) cannot reach the table's rows from here; select it in a subquery of the table")
	}}, column)
}

var formNames = func() vector.Domain {
	names := vector.NewBuilder(types.String)
	for _, name := range types.FormNames {
		names.AppendValue(name)
	}
	return &vector.Listed{Values: names.Vector()}
}()

// formKernel reads no value of stored documents, but for arrays of objects and the like.
var formKernel = reshaping(func(a *vector.Arena, args []*vector.Vector, _ types.Type) *vector.Vector {
	forms := a.Codes(args[0].Len)
	if documents, isStored := args[0].Domain.(vector.Documents); isStored {
		kernel.Gather32(forms, documents.Forms(a), args[0].Codes)
	} else {
		values := args[0].Flatten(a)
		for row, value := range values.Objects {
			if forms[row] = uint32(types.FormNull); !values.IsNull(row) {
				forms[row] = uint32(types.FormOf(value))
			}
		}
	}
	names := a.Coded(formNames, forms)
	names.Expected = math.MaxInt32
	return names
})

// NumberOfMixed returns CAST(column AS to) of a text column that also stores numbers, without printing and parsing those.
func NumberOfMixed(column *expr.Column, to types.Type) *expr.Expr {
	general := reshaping(func(a *vector.Arena, args []*vector.Vector, to types.Type) *vector.Vector {
		return convertVector(a, convertVector(a, args[0], types.JSON, types.String, nil), types.String, to, nil)
	})
	return expr.Call("NUMBER", to, byStoredType(general, func(a *vector.Arena, values *vector.Vector, from, to types.Type) *vector.Vector {
		if from != types.Long && from != to {
			values, from = convertVector(a, values, from, types.String, nil), types.String
		}
		return convertVector(a, values, from, to, nil)
	}), AsSent(column))
}

// IsNullMixed returns column IS NULL for such a column, without reading its values.
func IsNullMixed(column *expr.Column) *expr.Expr {
	return expr.Compare(expr.OpEqual, expr.Call("TYPEOF", types.String, formKernel, AsSent(column)), expr.Text(types.FormNull.String()))
}

// scalarConversion converts values that are all of one scalar type.
type scalarConversion func(a *vector.Arena, values *vector.Vector, from, to types.Type) *vector.Vector

// byStoredType speeds up a kernel that makes scalars of JSON: it converts each type of scalar in stored documents
// in bulk. The kernel must make no number of an object.
func byStoredType(general *expr.Kernel, scalars scalarConversion) *expr.Kernel {
	return keepingNulls(anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) (err error) {
		var converted *vector.Vector
		if documents, isStored := args[0].Domain.(vector.Documents); isStored && out.Type.Layout() <= types.Strings && !out.Type.IsTime() {
			converted, err = convertStored(a, documents, out.Type, general, scalars)
		}
		if converted != nil {
			converted = converted.Take(a, args[0].Codes)
		} else if err == nil {
			converted, err = general.Apply(a, out.Type, out.Len, args)
		}
		if err == nil {
			*out = *converted
		}
		return err
	}))
}

// convertStored returns a value for each code, or nil if the documents must be decoded for that.
func convertStored(a *vector.Arena, documents vector.Documents, to types.Type, general *expr.Kernel, scalars scalarConversion) (all *vector.Vector, err error) {
	all = a.Flat(to, documents.Size())
	clear(all.Longs)
	clear(all.Doubles)
	clear(all.Strings)
	present := a.Mask(all.Len)
	hasObjects := documents.EachValue(a, func(scratch *vector.Arena, codes []uint32, values *vector.Vector) {
		switch from := values.Type; {
		case err != nil:
			return
		case from == types.Boolean || from == types.Long || from == types.Double || from == types.String:
			values = scalars(scratch, values, from, to)
		default:
			boxed := vector.NewBuilder(types.JSON)
			for row := range values.Len {
				boxed.AppendValue(values.JSONValue(row))
			}
			if values, err = general.Apply(scratch, to, values.Len, []*vector.Vector{boxed.Vector()}); err != nil {
				return
			}
		}
		values = values.Flatten(scratch)
		scatterTo(all.Longs, codes, values.Longs)
		scatterTo(all.Doubles, codes, values.Doubles)
		scatterTo(all.Strings, codes, values.Strings)
		present.SetAll(scratch, codes)
		for row := range values.Nulls.All() {
			present.Clear(int(codes[row]))
		}
	})
	if err != nil || hasObjects && !to.IsNumeric() {
		return nil, err
	}
	if present.Invert(all.Len); present.Any() {
		all.Nulls = present
	}
	return all, nil
}

func scatterTo[T any](dst []T, places []uint32, values []T) {
	for i, value := range values {
		dst[places[i]] = value
	}
}
