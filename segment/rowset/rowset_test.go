package rowset

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ogham-db/ogham/internal/vector"
)

func TestSetsAgreeWithMaps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const rows = 70_000
	for _, count := range []int{0, 1, 100, 50_000} {
		var sets [2]*Set
		var has [2][rows]bool
		for i := range sets {
			var listed []uint32
			for range count {
				row := random.IntN(rows >> i)
				listed, has[i][row] = append(listed, uint32(row)), true
			}
			text, err := json.Marshal(Of(listed...))
			if err == nil {
				err = json.Unmarshal(text, &sets[i])
			}
			if err != nil || sets[i].Digest() != Of(listed...).Digest() {
				t.Fatalf("%d rows did not survive JSON: %v", count, err)
			}
		}
		union, without := sets[0].Union(sets[1]), sets[0].Without(sets[1])
		for first := 0; first < rows; first += vector.BatchRows {
			shown := Shown(nil, first/vector.BatchRows, min(vector.BatchRows, rows-first), sets[:]...)
			for row := first; row < min(first+vector.BatchRows, rows); row++ {
				either := has[0][row] || has[1][row]
				if union.Has(uint32(row)) != either || without.Has(uint32(row)) != (has[0][row] && !has[1][row]) || (shown == nil || shown.Has(row-first)) == either {
					t.Fatalf("of %d rows, row %d is wrong", count, row)
				}
			}
		}
	}
}

func TestDamagedBytesNeverPanic(t *testing.T) {
	sound := Of(1, 2, 3, 4, 5, 6, 70_000, 900_000).Bytes()
	for i := range sound {
		if _, err := Parse(sound[:i]); err == nil {
			t.Errorf("the first %d bytes were taken for the whole", i)
		}
		damaged := slices.Clone(sound)
		damaged[i] ^= 0x81
		if set, err := Parse(damaged); err == nil {
			Shown(nil, 0, vector.BatchRows, set)
		}
	}
}
