package types

import (
	"cmp"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
)

func someDoubles() []float64 {
	r := rand.New(rand.NewPCG(1, 0))
	doubles := []float64{0, math.Copysign(0, -1), math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64, 5e-324, 1e7, 1e-3}
	for range 200 {
		doubles = append(doubles, math.Float64frombits(r.Uint64()), float64(r.IntN(1e5)-5e4)/100)
	}
	return doubles
}

func TestSortKeysOrderAsDoublesDo(t *testing.T) {
	doubles := someDoubles()
	for _, a := range doubles {
		if back := FromSortKey(SortKey(a)); CompareDoubles(back, a) != 0 {
			t.Errorf("%v comes back as %v", a, back)
		}
		for _, b := range doubles {
			if got, want := cmp.Compare(SortKey(a), SortKey(b)), CompareDoubles(a, b); got != want {
				t.Fatalf("the keys of %v and %v compare as %d, want %d", a, b, got, want)
			}
		}
	}
}

func TestPrintedDoublesReadBack(t *testing.T) {
	for _, double := range someDoubles() {
		text, _ := ToString(double)
		if back, ok := ParseDouble(text); !ok || CompareDoubles(back, double) != 0 {
			t.Errorf("%v prints as %s, which reads as %v", double, text, back)
		}
	}
}

func TestConvert(t *testing.T) {
	for _, c := range []struct {
		value any
		to    Type
		want  any
	}{
		{"12", Long, int64(12)}, {"-1.9", Long, int64(-1)}, {"1e3", Long, int64(1000)}, {"1e30", Long, nil}, {"", Long, nil},
		{"9223372036854775807", Long, int64(math.MaxInt64)}, {"9223372036854775808", Long, nil},
		{"0x10", Double, nil}, {"inf", Double, nil}, {"1_0", Double, nil}, {"-Infinity", Double, math.Inf(-1)},
		{math.NaN(), Long, int64(0)}, {1e300, Long, int64(math.MaxInt64)}, {0.1, Float, float64(float32(0.1))},
		{1.0, String, "1.0"}, {1e7, String, "1.0E7"}, {0.001, String, "0.001"}, {-1.5e-4, String, "-1.5E-4"},
		{"TRUE", Boolean, int64(1)}, {int64(-1), Boolean, int64(0)}, {true, Double, 1.0},
		{[]any{"1"}, Long, int64(1)}, {[]any{"1", "2"}, Long, nil}, {[]any{}, MultiString, nil},
		{int64(1), ArrayOf(String), []any{"1"}}, {[]any{"1", "x"}, ArrayOf(Double), []any{1.0, nil}},
		{map[string]any{}, String, nil},
	} {
		if got := Convert(c.value, c.to); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%#v as %v is %#v, want %#v", c.value, c.to, got, c.want)
		}
	}
}

func TestJSONReadsBack(t *testing.T) {
	want := map[string]any{"a\"\n\x01é\\": []any{nil, true, int64(math.MinInt64), 1.0, 1e300, "\\", map[string]any{}, []any{}}}
	if got, err := ParseJSON(string(AppendJSON(nil, want))); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
	for _, text := range []string{"", "{", "1 2", "[1,]"} {
		if _, err := ParseJSON(text); err == nil {
			t.Errorf("%q is read as JSON", text)
		}
	}
}

// A table's schema must not depend on the order in which its segments are seen.
func TestWideningIgnoresOrder(t *testing.T) {
	all := []Type{Null, Boolean, Long, Float, Double, String, Timestamp, Date, JSON, MultiString, SketchOf("thetaSketch"),
		ArrayOf(Null), ArrayOf(Long), ArrayOf(String), ArrayOf(JSON), ArrayOf(ArrayOf(Double))}
	for _, a := range all {
		if back, err := Parse(a.String()); err != nil || back != a {
			t.Errorf("%v reads back as %v, %v", a, back, err)
		}
		for _, b := range all {
			for _, c := range all {
				if x, y := Widen(Widen(a, b), c), Widen(Widen(c, b), a); x != y {
					t.Fatalf("%v, %v and %v widen to %v, but backwards to %v", a, b, c, x, y)
				}
			}
		}
	}
}
