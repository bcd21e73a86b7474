package streaming

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/cluster/pushlog"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

const (
	// workingFetchTime is longer than a failing fetch takes. One on a quiet partition waits for ever.
	workingFetchTime = 15 * time.Second
	// catchUpTime is how long queries wait for a lane that is behind what they could see elsewhere.
	catchUpTime = 3 * time.Second
	// retirementTime is how long published rows still serve brokers that have not yet seen the commit.
	retirementTime = 30 * time.Second
)

// lane reads one partition. Its rows are in order of offset, so any cut of them is a prefix, on every replica.
type lane struct {
	*consumer
	partition         stream.Partition
	fetching, storing string // its activities
	quit              context.CancelFunc
	fetchedMillis     atomic.Int64

	appending sync.Mutex // held while the open stretch is filled or closed
	appender

	// The consumer's mu guards the rest.
	base, reached stream.Position
	stretches     []*stretch // from base to reached; only the last can be open
	retired       []*stretch // what came before
	standby       bool       // another server should publish
	publishTo     stream.Offset

	latest       stream.Offset
	behindMillis int64 // the time up to which the partition is known to have been read

	// Queries wait for mustReach, the partition's end when reading began, but for a stream only until catchUpBy.
	surveyed  bool
	mustReach stream.Offset
	catchUpBy time.Time
}

// startLane begins reading a partition. The caller holds mu.
func (c *consumer) startLane(partition stream.Partition, from stream.Position) *lane {
	ctx, quit := context.WithCancel(c.running)
	l := &lane{
		consumer: c, partition: partition, quit: quit,
		fetching: "read partition " + string(partition), storing: "store partition " + string(partition),
		appender: appender{strikes: map[stream.Offset]strike{}},
		base:     from, reached: from, latest: from.Offset, behindMillis: time.Now().UnixMilli(), catchUpBy: time.Now().Add(catchUpTime),
	}
	c.lanes[partition] = l
	if c.meters[partition] == nil {
		c.meters[partition] = new(meter)
	}
	c.workers.Go(func() {
		c.retry(ctx, l.storing, func() error { return l.read(ctx) })
		l.appending.Lock()
		defer l.appending.Unlock()
		c.update(func() { release(l.stretches) })
	})
	return l
}

// closeLane stops a lane, which then releases its rows. The caller holds mu.
func (c *consumer) closeLane(l *lane) {
	l.quit()
	delete(c.lanes, l.partition)
	delete(c.problems, l.fetching)
	delete(c.problems, l.storing)
}

// restart replaces the lane with one that reads all its records again. The caller holds mu.
func (l *lane) restart() {
	l.closeLane(l)
	l.startLane(l.partition, l.base).standby = l.standby
}

// advanceTo drops the stretches that end at a committed position, and reports whether the lane passes through it.
// The caller holds mu.
func (l *lane) advanceTo(committed stream.Position) bool {
	if committed == l.base {
		return true
	}
	count := 1 + slices.IndexFunc(l.stretches, func(s *stretch) bool { return s.closed && s.to == committed })
	if count > 0 {
		release(l.stretches[:count])
		l.retire(l.stretches[:count])
		l.base, l.stretches = committed, slices.Clone(l.stretches[count:])
	}
	return count > 0
}

// stepsBack reports whether the lane has yet to publish a reset to an earlier offset. The caller holds mu.
func (l *lane) stepsBack() bool {
	return slices.ContainsFunc(l.stretches, func(s *stretch) bool { return s.to.Offset < s.from.Offset })
}

// retire keeps stretches for a while, in place of the last that were retired. The caller holds mu.
func (l *lane) retire(stretches []*stretch) {
	if l.retired = nil; !l.manager.config.Clustered || len(stretches) == 0 {
		return
	}
	l.retired = slices.Clone(stretches)
	began := stretches[0].began // not the stretch itself, which the timer would keep in memory
	time.AfterFunc(retirementTime, func() {
		for l.manager.site.Catalog.Refresh(l.running) != nil && l.running.Err() == nil {
			time.Sleep(retirementTime) // without the catalog, a broker that missed the commit cannot catch up
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		if len(l.retired) > 0 && l.retired[0].began.Equal(began) {
			l.retired = nil
		}
	})
}

// noteLatest records the partition's end, and what time it is if nothing is left to read. The caller holds mu.
func (l *lane) noteLatest(latest stream.Offset, nowMillis int64) {
	if l.latest = max(l.latest, latest); l.reached.Offset >= l.latest {
		l.behindMillis = nowMillis
	}
}

// read fetches one batch while it appends the one before, until ctx ends or an append fails.
func (l *lane) read(ctx context.Context) error {
	l.mu.Lock()
	from := l.reached
	l.mu.Unlock()
	fetched := make(chan *stream.Batch)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(fetched)
		// A send ends only when the other batch is done with.
		for batch, other := new(stream.Batch), new(stream.Batch); ; batch, other = other, batch {
			if !l.retry(ctx, l.fetching, func() error { return l.fetch(ctx, from, batch) }) {
				return ctx.Err()
			}
			select {
			case fetched <- batch:
				from = batch.After()
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
	group.Go(func() error {
		for batch := range fetched {
			if err := l.append(ctx, batch); err != nil {
				return err
			}
			l.clearProblem(l.storing)
		}
		return nil
	})
	err := group.Wait()
	if errors.Is(err, errStruck) {
		return again{err}
	}
	return err
}

func (l *lane) fetch(ctx context.Context, from stream.Position, batch *stream.Batch) error {
	var log stream.Log
	var surveyed bool
	err := l.await(ctx, func() (bool, error) {
		log, surveyed = l.reading, l.surveyed
		// A partition that has gone, with nothing known to be unread, may come back but is no problem.
		if log != nil && from.Token == "" && from.Offset >= l.latest && !slices.Contains(l.listed, l.partition) {
			delete(l.problems, l.fetching)
			l.surveyed = true
			return false, nil
		}
		return log != nil, nil
	})
	if err == nil && !surveyed {
		err = l.surveyEnd(ctx, log, from)
	}
	if err == nil {
		err = l.awaitParents(ctx, log)
	}
	if err == nil {
		working := time.AfterFunc(workingFetchTime, func() { l.clearProblem(l.fetching) })
		inTurn, end := l.quota().Working(ctx)
		err = log.Fetch(inTurn, l.partition, from, batch)
		end()
		working.Stop()
	}
	if err == nil {
		l.fetchedMillis.Store(time.Now().UnixMilli())
		return nil
	}
	l.mu.Lock()
	replaced := l.reading != log
	l.mu.Unlock()
	if replaced {
		return again{}
	}
	if err = asLoss(log, err); errors.Is(err, errLogLost) {
		l.raiseProblem(ctx, l.fetching, err)
		l.update(func() { l.publishTo, l.surveyed = l.reached.Offset, false }) // its rows are now the only copy
		return err
	}
	if _, expired := errors.AsType[*stream.ExpiredError](err); expired || errs.KindOf(err) == errs.Conflict {
		return l.skipLost(ctx, log, from, batch, err)
	}
	return err
}

// awaitParents keeps a key's newer events from being published before its older ones, which would then win.
func (l *lane) awaitParents(ctx context.Context, log stream.Log) error {
	lineage, has := log.(stream.Lineage)
	if !has || !l.settings.Load().definition.Keyed() {
		return nil
	}
	unfinished := func(p stream.Partition) bool { return l.lanes[p] != nil && l.lanes[p].reached.Token != stream.Ended }
	return l.await(ctx, func() (bool, error) { return !slices.ContainsFunc(lineage.Parents(l.partition), unfinished), nil })
}

func (l *lane) surveyEnd(ctx context.Context, log stream.Log, from stream.Position) (err error) {
	var bounds stream.Bounds
	if remote, is := log.(pushlog.Remote); is {
		if bounds, err = remote.Check(ctx, from); err == nil {
			l.clearProblem(l.fetching) // a broker that is starting may deny having a topic
		}
	} else {
		bounds, err = log.Bounds(ctx, l.partition)
	}
	if err == nil {
		l.update(func() {
			l.surveyed, l.mustReach = true, max(l.mustReach, bounds.Latest)
			l.noteLatest(bounds.Latest, time.Now().UnixMilli())
		})
	}
	return err
}

// skipLost makes batch a step to where the stream now is, if the spec asks for that.
func (l *lane) skipLost(ctx context.Context, log stream.Log, from stream.Position, batch *stream.Batch, cause error) error {
	settings := l.settings.Load()
	if l.isPush() { // another server has published and trimmed, and this one is about to hear of it
		if l.manager.site.Catalog.Refresh(ctx) == nil {
			l.manager.sync()
		}
		return cause
	}
	if !settings.skipLost {
		return fmt.Errorf("%w. To carry on, move this partition with resetOffsets, or set resetOffsetAutomatically", cause)
	}
	bounds, err := log.Bounds(ctx, l.partition)
	if err != nil {
		return err
	}
	to := bounds.Start(settings.fromLatest)
	if to.Token != "" {
		to.Offset = from.Offset + 1
	}
	batch.Reset(to.Offset)
	batch.Token, batch.Latest = to.Token, max(bounds.Latest, to.Offset)
	l.log.Warn("resetting an offset, as the spec asks", "cause", cause, "to", to)
	return nil
}
