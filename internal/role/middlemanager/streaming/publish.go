package streaming

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/bug"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/metadata"
)

const (
	// standbyDelay is how long a replica leaves publishing to the first reader.
	standbyDelay = 20 * time.Second
	// maxStandbyStretches is how many closed stretches a replica holds before it publishes without waiting.
	maxStandbyStretches = 2
	// maxReceipts keeps one commit short.
	maxReceipts = 50_000
	// maxOpenBytes is the size above which rows are sealed, whatever the settings say.
	maxOpenBytes = 1 << 30
)

// openOf returns a lane's open stretch if it has anything. The caller holds mu.
func openOf(l *lane) *stretch {
	if count := len(l.stretches); count > 0 && !l.stretches[count-1].closed && l.stretches[count-1].from != l.reached {
		return l.stretches[count-1]
	}
	return nil
}

// isFull reports whether the open stretches are all that should be published at once. Reading waits until they
// are closed, which is only after the ones before were published. The caller holds mu.
func (c *consumer) isFull() bool {
	var (
		sizeBytes int64
		rows      int
		crowded   bool
	)
	for _, l := range c.lanes {
		s := openOf(l)
		if s == nil {
			continue
		}
		sizeBytes, rows, crowded = sizeBytes+s.visibleRows.SizeBytes+s.visibleRejects.SizeBytes, rows+s.visibleRows.Rows, crowded || s.visibleRows.Crowded
		if s.hidesRejects || len(s.receipts) >= maxReceipts || rows >= s.settings.compiled.Tuning.MaxRowsPerSegment {
			return true
		}
	}
	return sizeBytes >= min(c.manager.config.PublishBytes, maxOpenBytes) || crowded && sizeBytes > staging.FewestCrowdedBytes
}

// dueLanes returns those whose open stretches should be closed now. The caller holds mu.
func (c *consumer) dueLanes() (due []*lane) {
	all, settings := c.isFull(), c.settings.Load()
	for _, l := range c.lanes {
		if s := openOf(l); s != nil {
			all = all || time.Since(s.began) >= s.settings.publishAge || s.settings.spec != settings.spec
			if s.from.Offset < l.publishTo {
				due = append(due, l)
			}
		}
	}
	if all {
		return slices.Collect(maps.Values(c.lanes))
	}
	return due
}

// publication is closed stretches, each lane's from its base on, that one commit is to publish.
type publication map[*lane][]*stretch

// nextPublication keeps a replica's partitions apart, since they may well lose the race. The caller holds mu.
func (c *consumer) nextPublication() publication {
	own, others := publication{}, publication{}
	for _, l := range c.lanes {
		closed := l.stretches
		if count := len(closed); count > 0 && !closed[count-1].closed {
			closed = closed[:count-1]
		}
		switch {
		case len(closed) == 0:
		case !l.standby:
			own[l] = slices.Clone(closed)
		case l.base.Offset < l.publishTo || l.stepsBack() || len(closed) >= maxStandbyStretches || time.Since(closed[0].closedAt) >= standbyDelay:
			others[l] = slices.Clone(closed)
		}
	}
	if len(own) > 0 {
		return own
	}
	return others
}

func (c *consumer) keepPublishing(ctx context.Context) {
	var due []*lane
	for c.await(ctx, func() (bool, error) {
		if due = nil; len(c.nextPublication()) > 0 {
			return true, nil
		}
		due = c.dueLanes()
		return len(due) > 0, nil
	}) == nil {
		for _, l := range due {
			l.appending.Lock()
			l.closeStretch()
			l.appending.Unlock()
		}
		attempts := 0
		c.retry(ctx, publishing, func() error {
			ctx, end := c.quota().Working(ctx)
			defer end()
			if attempts++; c.manager.sync().TableByID(c.table.ID).Keyed() {
				return c.publishKeyed(ctx, attempts == 1)
			}
			c.mu.Lock()
			next := c.nextPublication()
			c.mu.Unlock()
			return c.publish(ctx, next)
		})
	}
}

// publish seals and commits. Losing to another server is no error: the lanes concerned have then started again.
func (c *consumer) publish(ctx context.Context, p publication) error {
	if len(p) == 0 {
		return nil
	}
	rows, rejects := c.manager.site.NewFiles(c.table), c.manager.site.NewFiles(c.table)
	discard := func() {
		rows.Discard(ctx)
		rejects.Discard(ctx)
	}
	err := bug.Contain("ingestion", func() error { return c.seal(ctx, p, rows, rejects) })
	if err == nil {
		err = rows.Prefetch(ctx)
	}
	if err != nil {
		discard()
		return err
	}
	commit := staging.CommitOf(rows, rejects)
	commit.Advance = c.advanceOver(p, &commit)
	refusal := c.commitSurely(ctx, p, discard, func() error {
		_, err := c.manager.site.Catalog.Commit(ctx, commit)
		return err
	})
	if refusal == nil {
		c.log.Debug("published", "segments", len(commit.Add))
		c.trim(ctx, commit.Advance.To)
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for l := range p {
		if c.lanes[l.partition] != l || l.base != commit.Advance.From[l.partition] {
			return nil
		}
	}
	return refusal
}

// commitSurely repeats a commit until it is made, or refused with errs.Conflict.
func (c *consumer) commitSurely(ctx context.Context, p publication, discard func(), commit func() error) (refusal error) {
	attempts := 0
	if !c.retry(ctx, publishing, func() error {
		attempts++
		if refusal = commit(); errs.KindOf(refusal) == errs.Conflict {
			return nil
		}
		return refusal
	}) {
		return ctx.Err()
	}
	if c.manager.sync(); refusal != nil && attempts == 1 { // else one that seemed to fail may not have
		discard()
	}
	if errors.Is(refusal, metadata.ErrPurgedMeanwhile) {
		p.rereadStoredRejects()
	}
	return refusal
}

// rereadStoredRejects starts those lanes again that no longer have all their rejects in memory.
func (p publication) rereadStoredRejects() {
	for l, stretches := range p {
		l.update(func() {
			if l.lanes[l.partition] == l && slices.ContainsFunc(stretches, func(s *stretch) bool { return s.hidesRejects }) {
				l.restart()
			}
		})
	}
}

func (c *consumer) seal(ctx context.Context, p publication, rows, rejects *staging.Files) error {
	all := p.byAge()
	sinks := make([]*pipeline.Live, len(all))
	for i, s := range all {
		sinks[i] = s.rows
	}
	if err := sealBySpec(ctx, all, sinks, rows); err != nil {
		return err
	}
	return c.sealRejects(ctx, p, rejects)
}

func (p publication) byAge() []*stretch {
	all := slices.Concat(slices.Collect(maps.Values(p))...)
	slices.SortFunc(all, func(a, b *stretch) int { return a.began.Compare(b.began) })
	return all
}

// sealBySpec writes the rows that are given for some stretches, those of each spec together.
func sealBySpec(ctx context.Context, stretches []*stretch, sinks []*pipeline.Live, rows *staging.Files) error {
	bySpec := map[uint64][]*pipeline.Live{}
	for i, s := range stretches {
		bySpec[s.settings.spec] = append(bySpec[s.settings.spec], sinks[i])
	}
	for _, s := range stretches {
		rows.Ingestion = s.settings.ingestion
		if err := s.settings.compiled.SealTogether(ctx, bySpec[s.settings.spec], rows.Store); err != nil {
			return err
		}
		delete(bySpec, s.settings.spec)
	}
	return nil
}

func (c *consumer) sealRejects(ctx context.Context, p publication, rejects *staging.Files) error {
	var rejected []*staging.Rejects
	for _, s := range p.byAge() {
		rejected = append(rejected, s.rejects)
	}
	return rejects.StoreRejects(ctx, rejected)
}

// advanceOver returns the advance over the consumer's own stretches in a publication, whose sealed rejects it adds to a commit.
func (c *consumer) advanceOver(p publication, commit *metadata.Commit) *metadata.Advance {
	advance := c.newAdvance()
	for l, stretches := range p {
		if l.consumer != c {
			continue
		}
		advance.From[l.partition], advance.To[l.partition] = stretches[0].from, stretches[len(stretches)-1].to
		for _, s := range stretches {
			maps.Copy(advance.Receipts, s.receipts)
			commit.Rejects, commit.Began = append(commit.Rejects, s.rejects.Written...), staging.Earlier(commit.Began, s.rejects.Began)
		}
	}
	return advance
}

func (c *consumer) trim(ctx context.Context, published metadata.Offsets) {
	c.mu.Lock()
	trimmer, ok := c.reading.(stream.Trimmer)
	lost := errors.Is(c.obstacle(), errLogLost) // trimming its successor would wipe out the landmark
	c.mu.Unlock()
	if !ok || lost {
		return
	}
	for partition, at := range published {
		if err := trimmer.Trim(ctx, partition, at.Offset); err != nil && ctx.Err() == nil {
			c.log.Warn("cannot trim the log", "error", err)
		}
	}
}

// Publish implements work.Worker.
func (m *Manager) Publish(ctx context.Context, cut serving.Cut) error {
	c := m.consumerOf(consumerKey{cut.Table, cut.Stream})
	if c == nil {
		return serving.ErrNotHeld
	}
	partitions := slices.Collect(maps.Keys(cut.From))
	if err := cmp.Or(c.awaitFresh(ctx, partitions), m.awaitAllFresh(ctx, cut.Table)); err != nil {
		return err
	}
	return c.flush(ctx, partitions)
}

// flush publishes the partitions' rows so far, or says why that is not possible now.
func (c *consumer) flush(ctx context.Context, partitions []stream.Partition) error {
	targets := map[stream.Partition]stream.Offset{}
	for _, partition := range partitions {
		c.mu.Lock()
		l := c.lanes[partition]
		c.mu.Unlock()
		if l == nil {
			return serving.ErrNotHeld
		}
		l.appending.Lock()
		targets[partition] = l.reachedOffset()
		l.appending.Unlock()
	}
	return c.await(ctx, func() (bool, error) {
		for partition, target := range targets {
			switch l := c.lanes[partition]; {
			case l == nil:
				return false, serving.ErrNotHeld
			case l.base.Offset >= target && !l.stepsBack() || len(l.stretches) == 0 && c.readingSettings() == nil:
				delete(targets, partition)
			case l.publishTo < target && (l.reached.Offset >= target || c.readingSettings() == nil):
				l.publishTo = target
				c.notify()
			}
		}
		if len(targets) == 0 {
			return true, nil
		}
		return false, c.problems[publishing].err
	})
}
