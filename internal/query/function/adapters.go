package function

import (
	"errors"
	"sync"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// The adapters here make kernels from functions of single values. They skip rows with a null argument, and
// ignore arguments past those that the function takes, on which it has been specialised.

// errNull is returned by a function of single values whose result is null.
var errNull = errors.New("null")

// valuesOf returns a vector's values. T is int64, float64, string or any, as its layout says.
func valuesOf[T any](v *vector.Vector) (values []T) {
	switch p := any(&values).(type) {
	case *[]int64:
		*p = v.Longs
	case *[]float64:
		*p = v.Doubles
	case *[]string:
		*p = v.Strings
	case *[]any:
		*p = v.Objects
	}
	return values
}

// operand reads an argument of any form, without spreading a constant over all rows.
type operand[T any] struct {
	values  []T
	rowMask int
}

func operandOf[T any](a *vector.Arena, v *vector.Vector) operand[T] {
	if v.Constant {
		return operand[T]{valuesOf[T](v), 0}
	}
	return operand[T]{valuesOf[T](v.Flatten(a)), -1}
}

func (o operand[T]) at(row int) T { return o.values[row&o.rowMask] }

type run = func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error

func anyForm(r run) *expr.Kernel { return &expr.Kernel{AnyForm: true, Run: r} }

func monotonic(k *expr.Kernel) *expr.Kernel {
	marked := *k
	marked.Monotonic = true
	return &marked
}

// whole adapts a function of a whole slice, which also sees the arbitrary values of null rows.
func whole[A, R any](f func(dst []R, src []A)) *expr.Kernel {
	return anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		f(valuesOf[R](out), valuesOf[A](args[0].Flatten(a)))
		return nil
	})
}

func unary[A, R any](f func(A) R) *expr.Kernel {
	return anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		results := valuesOf[R](out)
		for row, x := range valuesOf[A](args[0].Flatten(a)) {
			if !out.IsNull(row) {
				results[row] = f(x)
			}
		}
		return nil
	})
}

func binary[A, B, R any](f func(A, B) R) *expr.Kernel {
	return anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		x, y, results := operandOf[A](a, args[0]), operandOf[B](a, args[1]), valuesOf[R](out)
		for row := range results {
			if !out.IsNull(row) {
				results[row] = f(x.values[row&x.rowMask], y.values[row&y.rowMask])
			}
		}
		return nil
	})
}

// predicate adapts a test of one value.
func predicate[A any](f func(A) bool) *expr.Kernel {
	return anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		for row, x := range valuesOf[A](args[0].Flatten(a)) {
			out.Longs[row] = types.FromBool(!out.IsNull(row) && f(x))
		}
		return nil
	})
}

// partial adapts a function that reports whether it has a result.
func partial[A, R any](f func(A) (R, bool)) *expr.Kernel {
	return anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		results := valuesOf[R](out)
		for row, x := range valuesOf[A](args[0].Flatten(a)) {
			if out.IsNull(row) {
				continue
			}
			var ok bool
			if results[row], ok = f(x); !ok {
				out.SetNull(a, row)
			}
		}
		return nil
	})
}

// fillRows sets each row of out that is not null. The function may return errNull.
func fillRows[R any](a *vector.Arena, out *vector.Vector, f func(row int) (R, error)) (err error) {
	results := valuesOf[R](out)
	for row := range results {
		if out.IsNull(row) {
			continue
		}
		if results[row], err = f(row); err == errNull { //nolint:errorlint // it is never wrapped
			out.SetNull(a, row)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// checked1 is unary for a function that can fail or return errNull; checked2 and checked3 take more arguments.
func checked1[A, R any](f func(A) (R, error)) *expr.Kernel {
	return anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		x := operandOf[A](a, args[0])
		return fillRows(a, out, func(row int) (R, error) { return f(x.at(row)) })
	})
}

func checked2[A, B, R any](f func(A, B) (R, error)) *expr.Kernel {
	return anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		x, y := operandOf[A](a, args[0]), operandOf[B](a, args[1])
		return fillRows(a, out, func(row int) (R, error) { return f(x.at(row), y.at(row)) })
	})
}

func checked3[A, B, C, R any](f func(A, B, C) (R, error)) *expr.Kernel {
	return anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		x, y, z := operandOf[A](a, args[0]), operandOf[B](a, args[1]), operandOf[C](a, args[2])
		return fillRows(a, out, func(row int) (R, error) { return f(x.at(row), y.at(row), z.at(row)) })
	})
}

// boxed adapts a function of boxed values, which must not keep the slice. It suits what is rare, or boxed anyway.
func boxed(f func(args []any) (any, error)) *expr.Kernel {
	return &expr.Kernel{Run: func(_ *vector.Arena, args []*vector.Vector, out *vector.Vector) (err error) {
		results, values := vector.NewBuilder(out.Type), make([]any, len(args))
		for row := range out.Len {
			var result any
			if !out.IsNull(row) {
				for i, arg := range args {
					values[i] = arg.Value(row)
				}
				if result, err = f(values); err != nil {
					return err
				}
			}
			results.AppendValue(result)
		}
		*out = *results.Vector()
		return nil
	}}
}

// keepingNulls lets a kernel see null arguments.
func keepingNulls(k *expr.Kernel) *expr.Kernel {
	marked := *k
	marked.KeepsNulls = true
	return &marked
}

var textBuffers = sync.Pool{New: func() any { return new([]byte) }}

// writeRows is fillRows for a function that appends its text to an empty buffer.
// The rows are written end to end, and become one string.
func writeRows(a *vector.Arena, out *vector.Vector, write func(dst []byte, row int) ([]byte, error)) error {
	pooled := textBuffers.Get().(*[]byte)
	defer textBuffers.Put(pooled)
	buffer, ends, mostBytes := (*pooled)[:0], a.Codes(out.Len), batchTextLimit()
	for row := range ends {
		if !out.IsNull(row) {
			switch text, err := write(buffer[len(buffer):], row); {
			case err == nil && (len(text) > maxTextBytes || len(buffer)+len(text) > mostBytes):
				return textTooLong()
			case err == nil && startsAtEnd(text, buffer):
				buffer = buffer[:len(buffer)+len(text)]
			case err == nil:
				buffer = append(buffer, text...)
			case errors.Is(err, errNull):
				out.SetNull(a, row)
			default:
				return err
			}
		}
		ends[row] = uint32(len(buffer))
	}
	return cutRows(a, out, pooled, buffer, ends)
}

// cutRows gives out a copy of the rows that were written in a buffer from the pool.
func cutRows(a *vector.Arena, out *vector.Vector, pooled *[]byte, buffer []byte, ends []uint32) error {
	vector.CutText(out.Strings, a.Text(buffer), ends)
	if cap(buffer) <= maxTextBytes {
		*pooled = buffer
	}
	return a.Charge(len(buffer))
}

// startsAtEnd reports whether text was written in the buffer's spare room, as it is unless that ran out.
func startsAtEnd(text, buffer []byte) bool {
	return len(text) > 0 && len(buffer) < cap(buffer) && &text[0] == &buffer[:len(buffer)+1][len(buffer)]
}

// joinRows puts together, for each row of out that is not null, the text that the arguments have.
func joinRows(a *vector.Arena, args []*vector.Vector, out *vector.Vector) (vector.Joined, error) {
	wanted := a.FullMask(out.Len)
	wanted.AndNot(out.Nulls)
	present, fragments := vector.Select(wanted), make([]vector.Fragment, 0, len(args))
	for i := 0; i < len(args) && present.Count > 0; i++ {
		fragment := vector.Fragment{Texts: operandOf[string](a, args[i].Filter(a, &present)).values}
		if present.Count < out.Len {
			fragment.Rows = present.Rows(a)
		}
		fragments = append(fragments, fragment)
	}
	joined, ok := vector.JoinText(a, out.Len, fragments, maxTextBytes, batchTextLimit())
	if !ok {
		return joined, textTooLong()
	}
	return joined, a.Charge(len(joined.Bytes))
}

// writer1 is checked1 for a function that appends its text to a buffer; writer2 and writer3 take more arguments.
func writer1[A any](f func([]byte, A) ([]byte, error)) *expr.Kernel {
	return anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		x := operandOf[A](a, args[0])
		return writeRows(a, out, func(dst []byte, row int) ([]byte, error) { return f(dst, x.at(row)) })
	})
}

func writer2[A, B any](f func([]byte, A, B) ([]byte, error)) *expr.Kernel {
	return anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		x, y := operandOf[A](a, args[0]), operandOf[B](a, args[1])
		return writeRows(a, out, func(dst []byte, row int) ([]byte, error) { return f(dst, x.at(row), y.at(row)) })
	})
}

func writer3[A, B, C any](f func([]byte, A, B, C) ([]byte, error)) *expr.Kernel {
	return anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		x, y, z := operandOf[A](a, args[0]), operandOf[B](a, args[1]), operandOf[C](a, args[2])
		return writeRows(a, out, func(dst []byte, row int) ([]byte, error) { return f(dst, x.at(row), y.at(row), z.at(row)) })
	})
}

// reshaping adapts a function that builds its own result, nulls included, from arguments of any form.
func reshaping(f func(a *vector.Arena, args []*vector.Vector, result types.Type) *vector.Vector) *expr.Kernel {
	return keepingNulls(anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		*out = *f(a, args, out.Type)
		return nil
	}))
}
