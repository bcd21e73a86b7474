package standing

import (
	"context"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/standing/arrival"
)

// dispatch hands out a delta. The views do the work on it, and the first to need a tap's output does that.
func (f *feed) dispatch(ctx context.Context, legs []arrival.Leg, to position) {
	var touched []*member
	for _, t := range f.sort(legs) {
		var last partOutput
		var lastFrom position
		for _, u := range t.uses {
			if from := f.positionOf(u.member); !slices.Equal(from, lastFrom) {
				all := t.found
				last, lastFrom = partOutput{get: sync.OnceValues(func() ([][]byte, error) { return t.output(ctx, all, from) })}, from
				for _, found := range all {
					last.pinnedBytes += found.chunk.sizeBytes
				}
			}
			if last.part = u.part; u.member.outputs == nil {
				touched = append(touched, u.member)
			}
			u.member.outputs = append(u.member.outputs, last)
		}
		t.found = nil
	}
	for m := range f.replacing {
		if !f.positionOf(m).covers(to) {
			f.remove(m)
			m.restart()
		}
	}
	f.at = f.at.latest(to)
	for m := range f.behind {
		if m.floor = m.floor.latest(to); m.floor.covers(f.at) {
			delete(f.behind, m)
		}
	}
	for _, m := range touched {
		m.deliver(delivery{outputs: m.outputs, reached: f.positionOf(m)})
		m.outputs = nil
	}
}

// sort gives each tap the rows that may match it, and returns those that got any.
func (f *feed) sort(legs []arrival.Leg) (touched []*tap) {
	give := func(t *tap, rows found) {
		if t.found == nil {
			touched = append(touched, t)
		}
		t.found = append(t.found, rows)
	}
	for place, leg := range legs {
		for _, arrived := range leg.Chunks {
			c := newChunk(arrived)
			for id, rows := range arrived.Passed {
				give(f.byID[id], found{place, c, rows})
			}
			if arrived.Passed == nil {
				for t := range f.unguarded {
					give(t, found{place, c, nil})
				}
			}
		}
	}
	return touched
}
