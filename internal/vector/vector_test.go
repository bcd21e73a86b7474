package vector

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/types"
)

var testedTypes = []types.Type{types.Long, types.Double, types.String, types.JSON, types.ArrayOf(types.String), types.ArrayOf(types.ArrayOf(types.Long))}

func randomValue(r *rand.Rand, t types.Type) any {
	switch n := r.IntN(5); {
	case n == 4:
		return nil
	case t.IsList():
		list := make([]any, n)
		for i := range list {
			list[i] = randomValue(r, t.Element())
		}
		return list
	case t == types.JSON:
		return map[string]any{"k": randomValue(r, testedTypes[n])}
	case t == types.String:
		return strings.Repeat("é", n)
	}
	return types.Convert(r.Int64N(100)-50, t)
}

// eachVector visits random vectors of every type and form, with the values that they stand for.
func eachVector(mostRows int, visit func(r *rand.Rand, a *Arena, v *Vector, values []any)) {
	r, a := rand.New(rand.NewPCG(1, 0)), NewArena()
	defer a.Release()
	for round := range 360 {
		a.Reset()
		t, rows := testedTypes[round%len(testedTypes)], 1+r.IntN(mostRows)
		distinct := []any{randomValue(r, t), randomValue(r, t), randomValue(r, t), randomValue(r, t)}
		codes, values := make([]uint32, rows), make([]any, rows)
		for i := range codes {
			codes[i] = r.Uint32N(4)
			values[i] = distinct[codes[i]]
		}
		visit(r, a, Of(t, values...), values)
		visit(r, a, a.Coded(&Listed{Values: Of(t, distinct...)}, codes), values)
		visit(r, a, Constant(t, values[0], rows), slices.Repeat(values[:1], rows))
	}
}

func check(t *testing.T, what string, v *Vector, want []any) {
	t.Helper()
	got := make([]any, v.Len)
	for i := range got {
		got[i] = v.Value(i)
	}
	if !slices.EqualFunc(got, want, reflect.DeepEqual) {
		t.Fatalf("%s of %v gives\n%v, want\n%v", what, v.Type, got, want)
	}
}

func TestReshaping(t *testing.T) {
	eachVector(200, func(r *rand.Rand, a *Arena, v *Vector, values []any) {
		check(t, "Flatten", v.Flatten(a), values)
		check(t, "Clone", v.Clone(), values)
		from := r.IntN(v.Len)
		to := from + r.IntN(v.Len-from+1)
		part := v.Slice(a, from, to)
		check(t, "Slice", part, values[from:to])
		check(t, "Repeat", v.Repeat(a, from, 3), slices.Repeat(values[from:from+1], 3))
		check(t, "Concat", Concat(a, v.Type, []*Vector{part, v}), slices.Concat(values[from:to], values))
		builder := NewBuilder(v.Type)
		builder.Append(a, v)
		builder.Append(a, part)
		check(t, "Builder", builder.Vector(), slices.Concat(values, values[from:to]))

		mask, share := a.Mask(v.Len), r.Float64()
		var kept []any
		for row, value := range values {
			if r.Float64() < share*share {
				mask.Set(row)
				kept = append(kept, value)
			}
		}
		selected := Select(mask)
		check(t, "Filter", v.Filter(a, &selected), kept)
		check(t, "Take", v.Take(a, mask.Rows(a)), kept)
		if !slices.Equal(HashRows(a, v.Len, []*Vector{v}, 1), HashRows(a, v.Len, []*Vector{v.Clone()}, 1)) {
			t.Fatalf("the hashes of %v depend on their form", values)
		}
	})
}

func TestCodec(t *testing.T) {
	eachVector(70, func(r *rand.Rand, a *Arena, v *Vector, values []any) {
		columns := []types.Type{v.Type}
		data, err := Batch{Len: v.Len, Columns: []*Vector{v}}.AppendBinary(a, nil)
		if err != nil {
			t.Fatal(err)
		}
		batch, err := DecodeBatch(a, data, columns)
		if err != nil {
			t.Fatal(err)
		}
		check(t, "DecodeBatch", batch.Columns[0], values)
		if _, err := DecodeBatch(a, data[:r.IntN(len(data))], columns); err == nil {
			t.Fatalf("%v decodes though it is cut short", values)
		}
		for range 20 {
			damaged := slices.Clone(data)
			damaged[r.IntN(1+r.IntN(len(data)))] = byte(r.IntN(1 + r.IntN(256)))
			// Checksums are the carrier's job. What does decode must be safe to use.
			if batch, err := DecodeBatch(a, damaged, columns); err == nil {
				v := batch.Columns[0]
				HashRows(a, batch.Len, []*Vector{v.Clone(), v.Take(a, a.Sequence(0, batch.Len))}, 0)
			}
		}
	})
}
