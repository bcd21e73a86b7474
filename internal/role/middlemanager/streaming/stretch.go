package streaming

import (
	"time"

	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/metadata"
)

// stretch is the rows that one spec made of a partition between two positions. Once closed it never changes.
type stretch struct {
	from     stream.Position
	settings *settings
	began    time.Time
	rows     *pipeline.Live
	rejects  *staging.Rejects
	timer    *time.Timer // wakes the publisher when the stretch is old

	// The consumer's mu guards the rest.
	to                          stream.Position
	visibleRows, visibleRejects *pipeline.Snapshot // of whole records only
	recipes                     []recipeUse
	receipts                    map[string]metadata.Receipt
	hidesRejects                bool // some went to files, which show only once they are committed
	closed                      bool
	closedAt                    time.Time
}

// recipeUse says that a recipe made the rows from an offset on.
type recipeUse struct {
	from   stream.Offset
	recipe uint64
}

// openStretch returns the stretch that takes new rows, which it begins if need be. The caller holds appending.
func (l *lane) openStretch(settings *settings) *stretch {
	if l.open != nil && l.open.settings.spec != settings.spec {
		l.closeStretch()
	}
	if l.open == nil {
		s := &stretch{
			settings: settings, began: time.Now(), timer: l.wakeAfter(settings.publishAge),
			rows: settings.compiled.NewLive(), rejects: l.manager.site.NewRejects(l.table, settings.source),
			receipts: map[string]metadata.Receipt{},
		}
		s.visibleRows, s.visibleRejects = s.rows.Snapshot(), s.rejects.Snapshot()
		l.open, l.parser = s, nil
		l.mu.Lock()
		defer l.mu.Unlock()
		s.from, s.to = l.reached, l.reached
		l.stretches = append(l.stretches, s)
	}
	return l.open
}

// closeStretch queues the open stretch for publishing. The caller holds appending.
func (l *lane) closeStretch() {
	s := l.open
	if s == nil {
		return
	}
	if s.from == s.to {
		l.discardStretch()
		return
	}
	l.open, l.parser = nil, nil
	l.update(func() {
		s.timer.Stop()
		s.closed, s.closedAt, s.timer = true, time.Now(), l.wakeAfter(standbyDelay)
	})
}

// discardStretch drops the open stretch, so that its records are read again. The caller holds appending.
func (l *lane) discardStretch() {
	s := l.open
	l.open, l.parser = nil, nil
	l.update(func() {
		l.mustReach, l.catchUpBy = max(l.mustReach, s.to.Offset), time.Now().Add(catchUpTime)
		l.stretches, l.reached = l.stretches[:len(l.stretches)-1:len(l.stretches)-1], s.from
		release([]*stretch{s})
	})
}

// release gives the stretches' memory back to the budget. They can still be read and sealed.
func release(stretches []*stretch) {
	for _, s := range stretches {
		s.timer.Stop()
		s.rows.Release()
		s.rejects.Release()
	}
}
