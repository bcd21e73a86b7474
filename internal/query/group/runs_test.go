package group

import (
	"math/rand/v2"
	"testing"

	"github.com/ogham-db/ogham/internal/vector"
)

func TestKeysInRunsKeepTheirValues(t *testing.T) {
	r, taken := rand.New(rand.NewPCG(1, 2)), 0
	for trial := range 2000 {
		keys, run, jitter := make([]int64, 1+r.IntN(vector.BatchRows)), 1+r.IntN(1500), 1+r.IntN(1+trial%100)
		for i := range keys {
			keys[i] = int64((i+r.IntN(jitter))/run) * -60_000
		}
		positions := make([]uint32, len(keys))
		distinct := inRuns(nil, positions, keys)
		if distinct == nil {
			continue
		}
		taken++
		for i, key := range keys {
			if distinct[positions[i]] != key {
				t.Fatalf("trial %d: row %d has %d, want %d", trial, i, distinct[positions[i]], key)
			}
		}
	}
	if taken < 1000 {
		t.Errorf("only %d batches were found to be in runs", taken)
	}
}
