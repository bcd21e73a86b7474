package kmv

import (
	"errors"
	"slices"
	"testing"
)

func sampleOf(k int, from, to int64) *Sample {
	u := NewUnion(k, 1)
	for v := from; v < to; v++ {
		var hash [1]uint64
		HashesOfLongs(hash[:], []int64{v})
		u.Add(hash[0], []float64{1})
	}
	s := u.Result()
	return &s
}

func TestUnionOfPartsEqualsWhole(t *testing.T) {
	for _, size := range []int64{10, 64, 65, 97, 5000} {
		u := NewUnion(64, 1)
		if err := errors.Join(u.AddSample(sampleOf(64, size/3, size)), u.AddSample(sampleOf(1024, 0, size/3))); err != nil {
			t.Fatal(err)
		}
		got, want := u.Result(), sampleOf(64, 0, size)
		if u.Estimate() != want.Estimate() || !slices.Equal(got.Hashes, want.Hashes) || !slices.Equal(got.Values, want.Values) {
			t.Errorf("%d values: got %v, want %v", size, got.Estimate(), want.Estimate())
		}
	}
}

func TestSetOperationsBoundTheTruth(t *testing.T) {
	for _, k := range []int{64, 1024, 16384} {
		a, b := sampleOf(k, 0, 10000), sampleOf(k, 7000, 15000)
		both, err := Intersect(a, b)
		if err != nil {
			t.Fatal(err)
		}
		for want, s := range map[float64]Sample{3000: both, 7000: Subtract(a, b), 0: Subtract(a, a)} {
			if lower, upper := s.Bounds(3); lower > want || upper < want || k > 10000 && lower != upper {
				t.Errorf("k %d: %v is not in [%v, %v]", k, want, lower, upper)
			}
		}
		if both.Values[0] != 2 {
			t.Errorf("an intersection carries %v", both.Values[0])
		}
	}
}
