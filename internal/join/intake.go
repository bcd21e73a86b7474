package join

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/memory"
)

// laneBytes is about what reading one partition holds.
const laneBytes = 3 << 20

// intake reads all of a pipeline's partitions into files, which each step takes away.
type intake struct {
	*runner
	topics []*topic
	hold   *memory.Hold
	// full gets a value when a step should not wait for its time.
	full chan struct{}

	nextID, tardyBefore atomic.Int64
	// taking is shared while a fetch goes into the files, so that a cut falls between fetches.
	taking  sync.RWMutex
	rejects *fileWriter

	mutex       sync.Mutex // taken after taking; guards the lanes' progress
	changed     sync.Cond
	pendingRows int
}

// topic is the reading of one input.
type topic struct {
	*input
	settings *spec.Supervisor
	parsing  *pipeline.Pipeline
	keys     []string
	log      stream.Log

	events           *fileWriter
	lanes            map[stream.Partition]*lane
	read, unreadable int64 // since the last cut
}

// openIntake connects to the topics. Its lanes begin with the first survey.
func (r *runner) openIntake(ctx context.Context) (_ *intake, err error) {
	t := &intake{runner: r, hold: r.engine.Budget.Hold(), full: make(chan struct{}, 1), rejects: r.state.newWriter(rejectsLayout)}
	t.changed.L = &t.mutex
	t.nextID.Store(r.progress.NextID)
	t.tardyBefore.Store(r.progress.Joined + r.definition.WindowMillis)
	context.AfterFunc(ctx, func() { t.update(func() {}) })
	for i, in := range r.compiled.inputs {
		to := &topic{input: in, keys: r.compiled.keyColumns(i), events: r.state.newWriter(in.layout()), lanes: map[stream.Partition]*lane{}}
		if to.settings, err = in.stream.settings(); err == nil {
			to.parsing, err = in.stream.compile(to.settings, r.hiding)
		}
		if err == nil {
			err = r.checkOwner(to.settings.Reach())
		}
		if err == nil {
			to.log, err = r.Host.OpenLog(to.settings.Connection)
		}
		if err != nil {
			return nil, errors.Join(to.blame(err), t.close())
		}
		t.topics = append(t.topics, to)
	}
	return t, nil
}

// close comes after the lanes have stopped.
func (t *intake) close() (err error) {
	t.hold.Release()
	t.rejects.discard()
	for _, to := range t.topics {
		to.events.discard()
		err = errors.Join(err, to.log.Close())
	}
	return err
}

func (t *intake) update(change func()) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	change()
	t.changed.Broadcast()
}

// survey returns a lane, not yet running, for each partition that has none.
func (t *intake) survey(ctx context.Context) (added []*lane, err error) {
	for i, to := range t.topics {
		partitions, err := to.log.Partitions(ctx)
		if err != nil {
			return nil, to.blame(err)
		}
		committed := t.progress.Inputs[i].Partitions
		for _, partition := range partitions {
			if to.lanes[partition] != nil {
				continue
			}
			at, known := committed[partition]
			if !known {
				bounds, err := to.log.Bounds(ctx, partition)
				if err != nil {
					return nil, to.blame(err)
				}
				at = partitionProgress{Next: bounds.Start(committed == nil && !to.settings.UseEarliestOffset), clock: clock{never, never, t.nowMillis()}}
				at.LagRecords = int64(bounds.Latest - at.Next.Offset)
			}
			at.Idle = false
			added = append(added, &lane{intake: t, topic: to, partition: partition, at: at})
			t.update(func() { to.lanes[partition] = added[len(added)-1] })
		}
	}
	return added, t.hold.Resize(t.hold.SizeBytes()+int64(len(added))*laneBytes, "read the pipeline's partitions")
}

// cut moves all that has been read to the runner's state and progress, and returns how many events each input got.
func (t *intake) cut() (counts []int64, err error) {
	t.taking.Lock()
	defer t.taking.Unlock()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	defer t.changed.Broadcast()
	t.pendingRows, t.progress.NextID = 0, t.nextID.Load()
	for i, to := range t.topics {
		in := &t.progress.Inputs[i]
		in.Read, in.Unreadable, to.read, to.unreadable = in.Read+to.read, in.Unreadable+to.unreadable, 0, 0
		if in.Partitions == nil {
			in.Partitions = map[stream.Partition]partitionProgress{}
		}
		for partition, l := range to.lanes {
			in.Partitions[partition] = l.at
		}
		if err := t.state.add(eventsOf(i), to.events); err != nil {
			return nil, err
		}
		counts, to.events = append(counts, to.events.made.Rows), t.state.newWriter(to.layout())
	}
	err = t.state.add(rejectsSet, t.rejects)
	t.rejects = t.state.newWriter(rejectsLayout)
	return counts, err
}

// findIdle follows a cut, and asks for the ends of the partitions that have been quiet. One is idle only if the
// broker says, after the cut, that it has no more: a partition that cannot be read must hold the others' windows open.
func (t *intake) findIdle(ctx context.Context, nowMillis int64) error {
	const atOnce = 16
	type answer struct {
		of        map[stream.Partition]partitionProgress
		partition stream.Partition
		latest    stream.Offset
	}
	var answers []*answer
	asking, ctx := errgroup.WithContext(ctx)
	asking.SetLimit(atOnce)
	for i, to := range t.topics {
		partitions := t.progress.Inputs[i].Partitions
		for partition, at := range partitions {
			if nowMillis-at.HeardMillis < quietTime.Milliseconds() {
				continue
			}
			one := &answer{of: partitions, partition: partition}
			answers = append(answers, one)
			asking.Go(func() error {
				bounds, err := to.log.Bounds(ctx, partition)
				one.latest = bounds.Latest
				return to.blame(err)
			})
		}
	}
	if err := asking.Wait(); err != nil {
		return err
	}
	for _, one := range answers {
		at := one.of[one.partition]
		at.Idle, at.LagRecords = one.latest == at.Next.Offset, max(int64(one.latest-at.Next.Offset), 0)
		one.of[one.partition] = at
	}
	return nil
}
