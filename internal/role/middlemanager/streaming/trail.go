package streaming

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/standing/arrival"
)

// AwaitRows implements arrival.Lanes.
func (m *Manager) AwaitRows(ctx context.Context, after arrival.Mark) error {
	c := m.consumerOf(consumerKey{after.Table, after.Stream})
	if c == nil {
		return serving.ErrNotHeld
	}
	return c.await(ctx, func() (bool, error) {
		for _, at := range after.Offsets {
			if l := c.lanes[at.Partition]; l == nil {
				return false, serving.ErrNotHeld
			} else if l.reached.Offset > at.Offset {
				return true, nil
			}
		}
		return false, nil
	})
}

// NewTrail implements arrival.Lanes.
func (m *Manager) NewTrail() arrival.Trail {
	return &trail{manager: m, unread: map[stream.Partition][]*stretch{}}
}

// trail keeps hold of the stretches that its reader has not finished, so that publishing them takes nothing away.
type trail struct {
	manager *Manager
	unread  map[stream.Partition][]*stretch
}

// Next implements arrival.Trail.
func (t *trail) Next(after arrival.Mark, mostRows int) ([]arrival.Leg, error) {
	c := t.manager.consumerOf(consumerKey{after.Table, after.Stream})
	if c == nil {
		return nil, serving.ErrNotHeld
	}
	legs, rows := make([]arrival.Leg, len(after.Offsets)), make([][]*pipeline.Snapshot, len(after.Offsets))
	if err := t.look(c, after, legs, rows, mostRows); err != nil {
		return nil, err
	}
	for i, at := range after.Offsets {
		for _, snapshot := range rows[i] {
			legs[i].Spans = append(legs[i].Spans, snapshot.Between(int64(at.Offset), int64(legs[i].To))...)
		}
	}
	return legs, nil
}

// look finds, for each partition, how far to go and the rows that cover the way.
func (t *trail) look(c *consumer, after arrival.Mark, legs []arrival.Leg, rows [][]*pipeline.Snapshot, mostRows int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.hasOutrun(after.Sequence) {
		return serving.ErrStale
	}
	for i, at := range after.Offsets {
		l := c.lanes[at.Partition]
		if l == nil {
			return serving.ErrNotHeld
		}
		known := slices.Concat(l.stretches, l.retired)
		for _, s := range t.unread[at.Partition] {
			if s.to.Offset > at.Offset && s.from.Offset < l.base.Offset && !slices.Contains(known, s) {
				known = append(known, s)
			}
		}
		t.unread[at.Partition] = known
		leg := arrival.Leg{To: at.Offset, Recipes: l.recipesInUse()}
		for !leg.More {
			next := slices.IndexFunc(known, func(s *stretch) bool { return s.from.Offset <= leg.To && leg.To < s.to.Offset })
			if next < 0 {
				break
			}
			s := known[next]
			if len(rows[i]) > 0 && s.from.Offset < leg.To { // a replica's stretches overlap another's
				leg.More = true
				break
			}
			leg.To = stream.Offset(s.visibleRows.Reach(int64(leg.To), int64(s.to.Offset), mostRows))
			leg.More, rows[i] = leg.To < s.to.Offset, append(rows[i], s.visibleRows)
		}
		if !leg.More && leg.To < l.base.Offset || l.stepsBack() {
			return arrival.ErrLost
		}
		legs[i] = leg
	}
	return nil
}

// recipesInUse lists in order those that made the unpublished rows, and the one for the next. The caller holds mu.
func (l *lane) recipesInUse() (recipes []uint64) {
	for _, s := range l.stretches {
		for _, use := range s.recipes {
			recipes = append(recipes, use.recipe)
		}
	}
	return slices.Compact(append(recipes, l.settings.Load().recipe))
}
