package streaming

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

// ReadLive implements serving.LiveHolder.
func (m *Manager) ReadLive(ctx context.Context, cut serving.Cut) (live serving.Live, err error) {
	if m.site.Catalog.Snapshot().Sequence < cut.Changed {
		if err := m.site.Catalog.Refresh(ctx); err != nil {
			return live, err
		}
	}
	err = serving.ErrNotHeld
	if cut.Changed != 0 || m.site.Catalog.Snapshot().TableByID(cut.Table).Keyed() {
		live, err = m.readKeyed(ctx, cut)
	} else if c := m.consumerOf(consumerKey{cut.Table, cut.Stream}); c != nil {
		live, err = c.readLive(ctx, cut)
	}
	if errs.KindOf(err) == errs.Unavailable && slices.ContainsFunc(cut.Streams(), m.hasMovedOn) {
		err = serving.ErrStale
	}
	return live, err
}

// hasMovedOn reports whether a newer snapshot would not have the cut's group on this server.
func (m *Manager) hasMovedOn(cut serving.Cut) bool {
	snapshot := m.site.Catalog.Snapshot()
	table := snapshot.TableByID(cut.Table)
	if snapshot.Sequence <= cut.Sequence || table == nil {
		return false
	}
	return !slices.ContainsFunc(serving.LiveGroups(snapshot, table), func(group serving.LiveGroup) bool {
		return group.Cut.Stream == cut.Stream && maps.EqualFunc(group.Cut.From, cut.From, stream.Position.SamePlace) &&
			(cut.Stream == metadata.PushStream || slices.Contains(group.Servers, m.config.ID))
	})
}

// piece is the rows that a stretch had at one moment.
type piece struct {
	stretch       *stretch
	stream        string
	partition     stream.Partition
	to            stream.Offset
	rows, rejects *pipeline.Snapshot
	recipes       []recipeUse
	ingestion     *metadata.Ingestion
}

// pieceOf returns what a stretch has now. The caller holds mu.
func (l *lane) pieceOf(s *stretch) piece {
	return piece{s, l.stream, l.partition, s.to.Offset, s.visibleRows, s.visibleRejects, s.recipes, s.settings.ingestion}
}

func (c *consumer) readLive(ctx context.Context, cut serving.Cut) (serving.Live, error) {
	if cut.To == nil {
		if err := c.awaitCut(ctx, cut); err != nil {
			return serving.Live{}, err
		}
	}
	pieces, fixed, err := c.collect(ctx, cut)
	if err != nil {
		return serving.Live{}, err
	}
	live := assemble(fixed, pieces, cut.To != nil)
	if cut.To != nil && live.Cut.Recipe != cut.Recipe {
		return serving.Live{}, serving.ErrNotHeld
	}
	return live, nil
}

// collect returns pieces that cover a cut, and the cut with its ends.
func (c *consumer) collect(ctx context.Context, cut serving.Cut) ([]piece, serving.Cut, error) {
	partitions, fixed := slices.Sorted(maps.Keys(cut.From)), cut.To != nil
	var (
		pieces   []piece
		ends     metadata.Offsets
		patience patience
	)
	defer patience.end()
	err := c.await(ctx, func() (bool, error) {
		pieces, ends = pieces[:0], make(metadata.Offsets, len(partitions))
		if !fixed && c.hasOutrun(cut.Sequence) {
			return false, serving.ErrStale
		}
		for _, partition := range partitions {
			l := c.lanes[partition]
			if l == nil {
				return false, serving.ErrNotHeld
			}
			var current, found bool
			if pieces, ends[partition], current, found = l.appendPieces(pieces, cut.From[partition]); !found {
				return false, serving.ErrNotHeld
			}
			switch behind := fixed && ends[partition].Offset < cut.To[partition].Offset; {
			case !current && (behind || !fixed), ends[partition].Offset < cut.AtLeast[partition].Offset && !l.stepsBack(),
				behind && !patience.until(c, time.Now().Add(catchUpTime)):
				return false, serving.ErrNotHeld
			case behind:
				return false, nil
			case !fixed && c.isPush() && !l.caughtUp(): // it started again just now
				return false, c.obstacle()
			}
		}
		return true, nil
	})
	if !fixed {
		cut.To, cut.AtLeast = ends, nil
	}
	return pieces, cut, err
}

// hasOutrun reports whether the lanes may have rows that came after a change which a snapshot lacks. Together, the
// two would show the table as it never was. The caller holds mu.
func (c *consumer) hasOutrun(snapshot metadata.Sequence) bool {
	return snapshot != 0 && snapshot < max(c.revised, c.foretoldRevision())
}

// lastRevision returns the last write that changed a table's rows other than by publishing or compacting them.
func lastRevision(table *metadata.Table) metadata.Sequence { return max(table.Altered, table.Loaded) }

// appendPieces adds the unbroken run of stretches that starts at a position. It returns where the run ends,
// and whether that is as far as the lane has come. The caller holds mu.
func (l *lane) appendPieces(pieces []piece, from stream.Position) (_ []piece, end stream.Position, current, found bool) {
	run := l.stretches
	if !from.SamePlace(l.base) {
		first := slices.IndexFunc(l.retired, func(s *stretch) bool { return s.from.SamePlace(from) })
		if first < 0 {
			return pieces, end, false, false
		}
		if run = l.retired[first:]; run[len(run)-1].to == l.base {
			run = slices.Concat(run, l.stretches)
		}
	}
	end = from
	for _, s := range run {
		pieces, end = append(pieces, l.pieceOf(s)), s.to
	}
	return pieces, end, end.SamePlace(l.reached), true
}

// assemble gathers the pieces' rows, which it first trims at the cut's ends if need be. The recipe covers their
// number too, on which replicas can differ if a topic was compacted between their reads.
func assemble(cut serving.Cut, pieces []piece, trim bool) serving.Live {
	var (
		live   serving.Live
		recipe []byte
		rows   uint64
		last   piece
		used   uint64
	)
	for i, p := range pieces {
		end := cut.To[p.partition].Offset
		if trim && p.to > end {
			p.rows, p.rejects = p.rows.Before(int64(end)), p.rejects.Before(int64(end))
			pieces[i] = p
		}
		for _, use := range p.recipes {
			if use.from < end && (last.partition != p.partition || use.recipe != used) {
				recipe = binary.AppendUvarint(binary.AppendVarint(recipe, int64(use.from)), use.recipe)
				last, used = p, use.recipe
			}
		}
		if rows += uint64(p.rows.Rows); p.rows.Rows > 0 {
			live.Ingestion = p.ingestion
		}
		live.Rows, live.Rejects = appendReaders(live.Rows, p.rows), appendReaders(live.Rejects, p.rejects)
	}
	cut.Recipe = strconv.FormatUint(xxhash.Sum64(binary.AppendUvarint(recipe, rows)), 36)
	live.Cut = cut
	return live
}

func appendReaders(readers []segment.Reader, snapshot *pipeline.Snapshot) []segment.Reader {
	for _, part := range snapshot.Parts() {
		if part.Reader.Rows() > 0 {
			readers = append(readers, part.Reader)
		}
	}
	return readers
}

// caughtUp reports whether the lane has what its partition held when it began. The caller holds mu.
func (l *lane) caughtUp() bool { return l.surveyed && l.reached.Offset >= l.mustReach }

// awaitCut is awaitFresh for an open cut. It also waits briefly for as much as that asks for.
func (c *consumer) awaitCut(ctx context.Context, open serving.Cut) error {
	if err := c.awaitFresh(ctx, slices.Collect(maps.Keys(open.From))); err != nil || open.AtLeast == nil {
		return err
	}
	var patience patience
	defer patience.end()
	return c.await(ctx, func() (bool, error) {
		for partition, least := range open.AtLeast {
			l := c.lanes[partition]
			if l != nil && l.reached.Offset < least.Offset && c.obstacle() == nil && patience.until(c, time.Now().Add(catchUpTime)) {
				return false, nil
			}
		}
		return true, nil
	})
}

// awaitFresh waits for every acknowledged push or, in a stream, briefly for what an earlier reader had shown.
func (c *consumer) awaitFresh(ctx context.Context, partitions []stream.Partition) error {
	if c.isPush() {
		return c.awaitPushes(ctx)
	}
	var patience patience
	defer patience.end()
	return c.await(ctx, func() (bool, error) {
		for _, partition := range partitions {
			l := c.lanes[partition]
			if l != nil && !l.caughtUp() && c.readingSettings() != nil && len(c.problems) == 0 && patience.until(c, l.catchUpBy) {
				return false, nil
			}
		}
		return true, nil
	})
}

// patience is a deadline for an await, which costs nothing unless it is needed. The first one given counts.
type patience struct {
	deadline time.Time
	timer    *time.Timer
}

func (p *patience) until(c *consumer, deadline time.Time) bool {
	if p.timer == nil && time.Now().Before(deadline) {
		p.deadline, p.timer = deadline, c.wakeAfter(time.Until(deadline))
	}
	return time.Now().Before(p.deadline)
}

func (p *patience) end() {
	if p.timer != nil {
		p.timer.Stop()
	}
}
