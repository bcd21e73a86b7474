package pipeline

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/bug"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/ingest/format"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/segment"
)

// Job is one run over a batch of inputs.
type Job struct {
	Inputs []source.Input
	Output Output
	// Reject, unless nil, is called with each reject, one at a time. An error from it ends the job.
	Reject func(Reject) error
	// Progress, unless nil, is kept up to date.
	Progress *Progress
	// Notes, unless nil, is told what the format auto guessed.
	Notes *Notes
	// ArrivalMillis is the time of rows that have none, where the schema allows that. Zero means now.
	ArrivalMillis int64
	// Workers is how many goroutines read at once. Zero means one for each core, if the input is large enough.
	Workers int
	// Partial says that the inputs are only some of a task's, so it is no error if they hold no good row.
	Partial bool
}

// Run does a batch job and returns its counts, also when it fails. Segments that it has handed out by then are
// the caller's to discard. It fails with more rejects than Tuning.MaxRejects, and if no row could be read.
func (p *Pipeline) Run(ctx context.Context, job Job) (Counters, error) {
	if job.Progress == nil {
		job.Progress = new(Progress)
	}
	if job.ArrivalMillis == 0 {
		job.ArrivalMillis = time.Now().UnixMilli()
	}
	if job.Workers == 0 {
		job.Workers = workersFor(job.Inputs)
	}
	r := &run{Pipeline: p, Job: job, feed: newFeed(p, job), sink: newBatchSink(p, job)}
	defer r.feed.close()
	defer r.sink.close()
	err := inParallel(ctx, job.Workers, r.work)
	if err == nil && !job.Partial {
		err = r.checkSomethingWasRead()
	}
	if err == nil {
		r.sink.endInput()
		err = inParallel(ctx, job.Workers, r.sink.finish)
	}
	return job.Progress.Counters(), err
}

// workersFor gives a small job one worker, so that its rows and columns come in the same order every time.
func workersFor(inputs []source.Input) int {
	const bytesEach, bytesPerRow = 2 << 20, 100
	cores, sizeBytes := runtime.GOMAXPROCS(0), int64(0)
	for _, input := range inputs {
		switch {
		case input.Segment.Reader != nil:
			sizeBytes += int64(input.Segment.Reader.Rows()) * bytesPerRow
		case input.SizeBytes == 0:
			return cores
		default:
			sizeBytes += input.SizeBytes
		}
	}
	return int(min(int64(cores), 1+sizeBytes/bytesEach))
}

// inParallel runs work on several goroutines, and stops them all at the first error. A panic fails only the job.
func inParallel(ctx context.Context, workers int, work func(ctx context.Context, worker int) error) error {
	turns := fair.From(ctx)
	turns.Leave()
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		group.Go(func() error {
			if turns.Join(ctx.Done()) {
				defer turns.Leave()
			}
			return bug.Contain("ingestion", func() error { return work(ctx, worker) })
		})
	}
	return group.Wait()
}

// run is the state that a job's workers share.
type run struct {
	*Pipeline
	Job
	feed *feed
	sink *batchSink

	mutex       sync.Mutex
	rejects     int64
	firstReject Reject
}

func (r *run) work(ctx context.Context, worker int) error {
	emit := func(batch *segment.Batch) error { return r.sink.add(ctx, worker, batch) }
	return r.readAll(ctx, r.newShaper(emit, r.reject))
}

// readAll takes pieces of the input through a shaper until none is left.
func (r *run) readAll(ctx context.Context, shaper *shaper) error {
	reader := &recordReader{shaper: shaper}
	defer r.count(reader.shaper)
	var block format.Block
	var current *content
	for turns := fair.From(ctx); ctx.Err() == nil; turns.Pace() {
		next, err := r.feed.next(&block, &shaper.order)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return r.inputError(err)
		case next.splitter == nil:
			err = r.readSegment(ctx, next.input, reader.shaper)
		case next.splitter.HasParts():
			err = r.readPart(ctx, next, &block, reader.shaper)
		default:
			if next != current {
				current, reader.parser = next, next.splitter.NewParser()
				reader.shaper.useTimeColumn(next.splitter.TimeColumn())
			}
			err = r.readBlock(reader, current, block)
		}
		if err != nil {
			return err
		}
		r.count(reader.shaper)
	}
	return context.Cause(ctx)
}

func (r *run) readBlock(reader *recordReader, from *content, block format.Block) error {
	reader.shaper.counters.ProcessedBytes += int64(len(block.Data))
	reader.records = append(reader.records, Record{Data: block.Data, Origin: Origin{Input: from.name, Line: block.Line}, ArrivalMillis: r.ArrivalMillis})
	var head []byte
	if block.Last {
		head = from.splitter.Head()
	}
	if err := reader.read(block.From, head); err != nil {
		return err
	}
	return reader.flush(0)
}

// count moves a worker's counts to the job's.
func (r *run) count(s *shaper) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	counters := r.Progress.Counters()
	counters.Add(s.counters)
	r.Progress.counters.Store(&counters)
	s.counters = Counters{}
}

func (r *run) reject(reject Reject) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.rejects++; r.rejects == 1 {
		r.firstReject = reject
	}
	if r.Reject != nil {
		if err := r.Reject(reject); err != nil {
			return err
		}
	}
	return TooManyRejects(reject, r.rejects, r.Tuning.MaxRejects)
}

func (r *run) checkSomethingWasRead() error {
	switch counters := r.Progress.Counters(); {
	case counters.Stored()+counters.ThrownAway > 0:
		return nil
	case counters.Unparseable > 0:
		return errs.Invalid("no row could be read, of %d; at %s: %s", counters.Unparseable, r.firstReject.Origin, r.firstReject.Reason)
	}
	return errs.Invalid("the input holds no rows")
}
