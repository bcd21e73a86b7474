package join

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// lane reads one partition.
type lane struct {
	intake    *intake
	topic     *topic
	partition stream.Partition
	at        partitionProgress // written by the lane, under the intake's mutex

	parser  *pipeline.Parser
	turns   *fair.Job // of the fetch that is being taken
	samples sampler
	rejects rejectWriter
}

// run reads until ctx ends or something fails.
func (l *lane) run(ctx context.Context) error {
	l.parser = l.topic.parsing.NewColumnParser(l.topic.stream.Columns, l.topic.keys, l.keep, func(r pipeline.Reject) error {
		return l.rejects.add(r.Origin.String(), r.Reason, string(r.Bytes), r.Stored)
	})
	var fetched stream.Batch
	for l.intake.quota.AwaitIngest(ctx) == nil && l.awaitTurn(ctx) {
		err := l.topic.log.Fetch(ctx, l.partition, l.at.Next, &fetched)
		var lost error
		switch {
		case !isGap(err):
		case l.topic.stream.SkipsLost:
			lost, err = err, l.stepOverGap(ctx, &fetched)
		default:
			err = fmt.Errorf("%w; to go on without them, declare the stream again with skipLost => TRUE", err)
		}
		if err == nil {
			err = l.take(ctx, &fetched, lost)
		}
		if err != nil {
			return l.topic.blame(err)
		}
	}
	return nil
}

// isGap reports whether a fetch failed because records have expired, or their topic was made anew or cut short.
func isGap(err error) bool {
	_, expired := errors.AsType[*stream.ExpiredError](err)
	return expired || errs.KindOf(err) == errs.Conflict
}

// stepOverGap makes batch a step to the nearest offset that the partition has now.
func (l *lane) stepOverGap(ctx context.Context, batch *stream.Batch) error {
	bounds, err := l.topic.log.Bounds(ctx, l.partition)
	batch.Reset(min(max(l.at.Next.Offset, bounds.Earliest), bounds.Latest))
	batch.Latest = bounds.Latest
	return err
}

// awaitTurn waits while the files are full, or the lane is so far ahead of a backlog that its events would only pile up.
func (l *lane) awaitTurn(ctx context.Context) bool {
	t := l.intake
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for ctx.Err() == nil && (t.pendingRows >= t.stepRows || len(t.topics) > 1 && slices.ContainsFunc(t.topics, l.outruns)) {
		t.changed.Wait()
	}
	return ctx.Err() == nil
}

func (l *lane) outruns(to *topic) bool {
	const leastLeadMillis = 60_000
	for _, other := range to.lanes {
		if other.at.LagRecords > 0 && other.at.Reached != never && l.at.Reached-other.at.Reached > max(l.intake.definition.WindowMillis, leastLeadMillis) {
			return true
		}
	}
	return false
}

// take puts a fetch in the files, and moves the lane past it.
func (l *lane) take(ctx context.Context, fetched *stream.Batch, lost error) error {
	t := l.intake
	ctx, end := t.quota.Working(ctx)
	defer end()
	l.turns = fair.From(ctx)
	l.turns.Pace()
	t.taking.RLock()
	defer t.taking.RUnlock()
	before := l.parser.Counters()
	l.rejects = rejectWriter{to: t.rejects, nowMillis: t.nowMillis()}
	if lost != nil {
		if err := l.rejects.add(l.topic.stream.Name, "lost: "+lost.Error(), "", false); err != nil {
			return err
		}
	}
	name, number := l.partition.Locate(l.topic.stream.Topic)
	for i := range fetched.Records {
		r := &fetched.Records[i]
		err := l.parser.Add(pipeline.Record{
			Data: r.Value, ArrivalMillis: r.TimestampMillis, Topic: name, Partition: number, Key: r.Key, Headers: r.Headers,
			Origin: pipeline.Origin{Input: l.topic.stream.Name, Streamed: true, Partition: string(l.partition), Offset: int64(r.Offset)},
		})
		if err != nil {
			return err
		}
	}
	if err := errors.Join(l.parser.Flush(), l.rejects.flush()); err != nil {
		return err
	}
	after, at := l.parser.Counters(), l.at
	read, unreadable := after.Stored()-before.Stored(), after.Unparseable-before.Unparseable
	t.quota.Spend(read+unreadable, after.ProcessedBytes-before.ProcessedBytes)
	if at.Next, at.LagRecords = fetched.After(), int64(fetched.Latest-fetched.Next); read > 0 {
		l.samples.set(&at.clock)
	}
	t.update(func() {
		l.at, l.topic.read, l.topic.unreadable = at, l.topic.read+read, l.topic.unreadable+unreadable
		if t.pendingRows += int(read + unreadable); t.pendingRows >= t.stepRows {
			select {
			case t.full <- struct{}{}:
			default:
			}
		}
	})
	return nil
}

// keep writes rows that the parser has read.
func (l *lane) keep(a *vector.Arena, rows vector.Batch) error {
	l.turns.Pace()
	events := vector.Batch{Len: rows.Len, Columns: append(a.Vectors(declaredAt + len(rows.Columns))[:declaredAt], rows.Columns[1:]...)}
	events.Columns[timeAt] = rows.Columns[0]
	for at := idAt; at < declaredAt; at++ {
		events.Columns[at] = a.Flat(types.Long, rows.Len)
	}
	times := rows.Columns[0].Longs[:rows.Len]
	firstID, tardyBefore := l.intake.nextID.Add(int64(rows.Len))-int64(rows.Len), l.intake.tardyBefore.Load()
	_, number := l.partition.Locate("")
	for row, millis := range times {
		events.Columns[idAt].Longs[row] = firstID + int64(row)
		events.Columns[tardyAt].Longs[row] = types.FromBool(millis < tardyBefore)
		events.Columns[partitionAt].Longs[row] = number
	}
	l.parser.Offsets(events.Columns[offsetAt].Longs[:0])
	l.samples.add(times, l.rejects.nowMillis)
	return l.topic.events.append(a, events)
}
