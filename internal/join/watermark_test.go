package join

import (
	"slices"
	"testing"

	"github.com/ogham-db/ogham/internal/ingest/stream"
)

func TestWhereTheStreamsHaveReached(t *testing.T) {
	const now, minute = 100_000_000, 60_000
	// heard gives a partition each list of event times, after the time at which they were read.
	heard := func(idle bool, fetches ...[]int64) partitionProgress {
		at, samples := partitionProgress{clock: clock{never, never, 0}, Idle: idle}, sampler{}
		for _, fetch := range fetches {
			samples.add(fetch[1:], fetch[0])
			samples.set(&at.clock)
		}
		return at
	}
	for name, c := range map[string]struct {
		partitions []partitionProgress
		want       int64
	}{
		"a backlog holds the others":     {[]partitionProgress{heard(false, []int64{now, 10, 20, 30}), heard(false, []int64{now, 900, 910, 920})}, 20},
		"so does one not yet heard":      {[]partitionProgress{heard(false), heard(false, []int64{now, 900, 910, 920})}, never},
		"an idle one does not":           {[]partitionProgress{heard(true, []int64{0, 10, 20, 30}), heard(true), heard(false, []int64{now, 900, 910, 920})}, 910},
		"a wild event is outvoted":       {[]partitionProgress{heard(false, []int64{now, 10, 20, now})}, 20},
		"and alone it decides nothing":   {[]partitionProgress{heard(false, []int64{now, now})}, never},
		"nor once all are idle":          {[]partitionProgress{heard(true, []int64{now - minute, 10, 20, now}), heard(true, []int64{now - minute, now})}, 20 + minute},
		"the present is the limit":       {[]partitionProgress{heard(false, []int64{now, 2 * now, 2 * now, 2 * now})}, now},
		"empty topics have reached none": {[]partitionProgress{heard(true), heard(true)}, never},
		"rare events keep up": {[]partitionProgress{heard(true,
			[]int64{now - 120*minute, now - 120*minute}, []int64{now - 60*minute, now - 60*minute}, []int64{now - minute, now - minute})}, now},
	} {
		var inputs []inputProgress
		for at := range slices.Values(c.partitions) {
			inputs = append(inputs, inputProgress{Partitions: map[stream.Partition]partitionProgress{stream.First: at}})
		}
		if got := reached(inputs, now); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
