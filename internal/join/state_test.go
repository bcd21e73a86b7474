package join

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newState(t *testing.T) *state {
	store, err := deepstore.Open(t.Context(), t.TempDir())
	check(t, err)
	s := &state{store: store, folder: "p/", dir: t.TempDir()}
	check(t, s.resume(new(metadata.Checkpoint), nil, time.Time{}))
	return s
}

// commitTimes adds a file of rows, and does what follows a step.
func (s *state) commitTimes(t *testing.T, from int64, now time.Time, times ...any) {
	w := s.newWriter(matchesLayout)
	defer w.discard()
	column := vector.Of(types.Long, times...)
	check(t, w.append(new(vector.Arena), vector.Batch{Len: len(times), Columns: []*vector.Vector{column, column}}))
	check(t, s.add("set", w))
	check(t, s.consume(t.Context(), s.sets["set"], matchesLayout, chrono.Interval{Start: from - 1, End: from}, func(*vector.Arena, vector.Batch) error { return nil }))
	check(t, s.tidy(t.Context(), "set", matchesLayout, from, 100))
	_, err := s.persist(t.Context())
	check(t, err)
	check(t, s.committed(t.Context(), now))
}

func TestStateIsBoundedByTheWindow(t *testing.T) {
	const steps, window, farAhead = 300, 100, int64(1 << 40)
	s := newState(t)
	for step := range int64(steps) {
		times := slices.Repeat([]any{step}, 20)
		if step%10 == 0 {
			times = append(times, farAhead)
		}
		s.commitTimes(t, step-window, time.Unix(60*step, 0), times...)
	}
	stored := 0
	for _, err := range s.store.List(t.Context(), s.folder) {
		check(t, err)
		stored++
	}
	if waiting := waitingIn(s.sets["set"]); waiting != 20*(window+1)+steps/10 || len(s.sets["set"]) > 2*mergeCount || stored > 4*mergeCount {
		t.Errorf("%d rows wait in %d files, and %d files are stored", waiting, len(s.sets["set"]), stored)
	}
}

func TestDamageToAnyByteIsFound(t *testing.T) {
	s := newState(t)
	s.commitTimes(t, 0, time.Time{}, int64(1), int64(2))
	name, _ := s.store.LocalPath(s.sets["set"][0].Key)
	sound, err := os.ReadFile(name)
	check(t, err)
	for at := range sound {
		damaged := slices.Clone(sound)
		damaged[at] ^= 0x10
		check(t, os.WriteFile(name, damaged, 0o600))
		err := s.scan(t.Context(), s.sets["set"], matchesLayout, chrono.Eternity, nil, func(*vector.Arena, vector.Batch) error { return nil })
		if errs.KindOf(err) != errs.Corrupt {
			t.Errorf("byte %d: got %v", at, err)
		}
	}
}

// State files hold these hashes, so changing them takes a new formatVersion.
func TestHashesStayTheSame(t *testing.T) {
	key := []*vector.Vector{vector.Of(types.String, "a"), vector.Of(types.Long, int64(1)), vector.Of(types.Double, 0.5)}
	if got := uint64(vector.HashRows(nil, 1, key, 0)[0]) >> 32; got != 2538241998 {
		t.Errorf("got %d", got)
	}
}

// BenchmarkKeySet times the look at one waiting event, which each step takes at all of them.
func BenchmarkKeySet(b *testing.B) {
	wanted, waiting := make([]uint32, 125_000), []byte(nil)
	for i := range wanted {
		wanted[i] = rand.Uint32()
	}
	for range 1 << 20 {
		waiting = binary.LittleEndian.AppendUint32(waiting, rand.Uint32())
	}
	keys := newKeySet(wanted)
	for b.Loop() {
		for hashes := range slices.Chunk(waiting, blockRows*hashBytes) {
			keys.among(hashes)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N<<20), "ns/event")
}
