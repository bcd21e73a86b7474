package exec

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/group"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// partitioned takes a grouping over once its tables outgrow the processor's cache. Workers then only sort rows into
// partitions by key, and each partition is grouped by itself, so that there is also nothing left to merge.
type partitioned struct {
	*groupingPass
	columns  []types.Type // of the input: rows, or exported groups
	take     func(*groupingWorker, *vector.Arena, vector.Batch) error
	possible bool
	start    sync.Once
	started  atomic.Bool

	shared     []*group.Key
	parts      []scatterPart
	bufferRows int
	feeders    []*feeder
	lastSizes  atomic.Pointer[group.Sizes] // of a finished partition, which the others will be like
}

// scatterPart is one partition's groups.
type scatterPart struct {
	sync.Mutex
	worker *groupingWorker // nil until it has rows
}

// feeder is one worker's way into a grouping: through its own table at first, and then through the partitions.
type feeder struct {
	*partitioned
	own *groupingWorker
	// Once scattering, it has the groups that its table held, and the rows that came since.
	groups, rows *group.Scatter
	filled       []*group.Scatter // with rows that came before those
	keptBytes    int64            // that draining would free
	hasDrained   bool
	claim        *memory.Hold
}

func (p *groupingPass) newPartitioned(columns []types.Type, take func(*groupingWorker, *vector.Arena, vector.Batch) error) *partitioned {
	return &partitioned{groupingPass: p, columns: columns, take: take, possible: !slices.ContainsFunc(columns, types.Type.IsList)}
}

func (s *partitioned) run(open func() sink) error {
	if err := s.input.run(s.newFeeder); err != nil {
		return err
	}
	return s.finish(open)
}

func (s *partitioned) newFeeder() sink {
	f := &feeder{partitioned: s, own: s.newWorker()}
	s.feeders = append(s.feeders, f)
	return f.push
}

func (f *feeder) push(a *vector.Arena, batch vector.Batch, _ uint64) error {
	if f.rows != nil {
		return f.scatter(a, batch)
	}
	expected := expectedRows(f.input) / len(f.feeders)
	f.own.table.ExpectedRows = expected
	if err := f.take(f.own, a, batch); err != nil {
		return err
	}
	if !f.possible || !f.started.Load() && !f.own.table.Outgrown() {
		return nil
	}
	f.start.Do(func() { f.begin(f.own.ownKeys, expected) })
	return f.handOver()
}

func (s *partitioned) begin(keys []*group.Key, expected int) {
	const partitionRows, leastPartitionBits, mostPartitionBits = 1 << 15, 4, 8
	const leastBufferRows, mostBufferRows, shareOfBudget = 1 << 14, 1 << 23, 4
	for _, key := range keys {
		if dictionary := key.Dictionary(); dictionary.Hashed() > 0 && !staysCached(dictionary) {
			key = nil
		}
		s.shared = append(s.shared, key)
	}
	expected = cmp.Or(expected+expected/8, mostBufferRows/8)
	affordable := int(s.allowance.Budget.FreeBytes()) / shareOfBudget / len(s.feeders) / group.ScatterBytesPerRow(s.columns)
	s.bufferRows = max(min(expected, affordable, mostBufferRows), leastBufferRows)
	partitionBits := bits.Len(uint(min(expected*len(s.feeders)/partitionRows, s.bufferRows/vector.BatchRows)))
	s.parts = make([]scatterPart, 1<<min(max(partitionBits, leastPartitionBits), mostPartitionBits))
	s.started.Store(true)
}

// handOver moves the feeder's own groups to the partitions, and has it scatter from now on.
func (f *feeder) handOver() error {
	f.claim, f.rows = f.hold(), group.NewScatter(f.shared, f.columns, len(f.parts), f.bufferRows)
	f.groups = group.NewScatter(f.shared, f.spilled, len(f.parts), min(f.own.table.Groups(), f.bufferRows))
	defer f.own.hold.Release()
	defer f.own.startTable(group.NewKeys(f.keyTypes))
	return f.own.table.Export(func(a *vector.Arena, batch vector.Batch) error {
		if f.groups.Add(a, batch); f.groups.Full() {
			return f.drain()
		}
		return nil
	})
}

func (f *feeder) scatter(a *vector.Arena, batch vector.Batch) error {
	if slices.ContainsFunc(f.shared, func(key *group.Key) bool { return key != nil && !f.mayGrow(key) }) {
		return f.take(f.own, a, batch) // a shared dictionary cannot spill, so must stop growing
	}
	f.keptBytes += int64(f.rows.Add(a, batch))
	const leastDrainedBytes = 1 << 20
	buffers := int64(f.bufferRows * group.ScatterBytesPerRow(f.columns))
	if f.rows.Full() && !f.extend() || !f.claim.TryResize(buffers+f.keptBytes) && f.keptBytes > leastDrainedBytes {
		return f.drain()
	}
	return nil
}

// extend makes room for a feeder that gets more than its share of the rows. Draining before the end would have every
// partition's table grow step by step, and take three times as long.
func (f *feeder) extend() bool {
	const mostExtensions, rowsPerExtraRow = 2, 3
	rows := f.bufferRows / rowsPerExtraRow
	extraBytes := int64(rows * group.ScatterBytesPerRow(f.columns))
	if f.hasDrained || len(f.filled) == mostExtensions || extraBytes > f.allowance.Budget.FreeBytes()/8 {
		return false
	}
	f.filled, f.rows = append(f.filled, f.rows), group.NewScatter(f.shared, f.columns, len(f.parts), rows)
	f.keptBytes += extraBytes
	return true
}

// drain groups all rows that the feeder has scattered.
func (f *feeder) drain() error {
	a := vector.NewArena()
	defer a.Release()
	first := slices.Index(f.feeders, f) * len(f.parts) / len(f.feeders) // so that feeders seldom wait for each other
	for i := range f.parts {
		if err := cmp.Or(f.interrupted(), f.drainPart(a, (first+i)%len(f.parts))); err != nil {
			return err
		}
	}
	if len(f.filled) > 0 { // go on with the largest
		f.rows, f.filled = f.filled[0], nil
	}
	f.groups.Reset()
	f.rows.Reset()
	f.keptBytes, f.hasDrained = 0, true
	return nil
}

func (f *feeder) drainPart(a *vector.Arena, partition int) error {
	part := &f.parts[partition]
	part.Lock()
	defer part.Unlock()
	if part.worker == nil {
		keys := group.NewKeys(f.keyTypes)
		for i, key := range f.shared {
			keys[i] = cmp.Or(key, keys[i])
		}
		part.worker = f.workerAlone(keys)
		if like := f.lastSizes.Load(); like != nil {
			part.worker.table.Prepare(*like)
		}
	}
	w := part.worker
	if err := f.groups.Read(a, partition, w.merge); err != nil {
		return err
	}
	take := func(a *vector.Arena, batch vector.Batch) error { return f.take(w, a, batch) }
	for _, rows := range f.filled {
		if err := rows.Read(a, partition, take); err != nil {
			return err
		}
	}
	return f.rows.Read(a, partition, take)
}

func (s *partitioned) finish(open func() sink) error {
	if !s.started.Load() {
		return s.groupingPass.finish(open)
	}
	// A partition is complete by itself unless some of its rows have gone another way.
	complete := s.partitions == nil
	for _, f := range s.feeders {
		if f.rows == nil {
			if err := f.handOver(); err != nil {
				return err
			}
		}
		defer f.claim.Release()
		complete = complete && s.partitions == nil && f.own.table.Groups() == 0
	}
	sinks := &sinkPool{open: open}
	openPart := sinks.nextRound()
	err := s.share(s.threads, len(s.parts), func() pieceWork {
		push := openPart()
		return func(a *vector.Arena, partition int) error { return s.finishPart(a, partition, complete, push) }
	})
	if err != nil || complete && s.partitions == nil {
		return err
	}
	for _, f := range s.feeders {
		f.groups, f.rows, f.filled = nil, nil, nil
		f.claim.Release()
	}
	return s.finishSpilled(sinks.nextRound())
}

// finishPart gives one partition's groups to a sink if they are complete, and otherwise spills them.
func (s *partitioned) finishPart(a *vector.Arena, partition int, complete bool, push sink) error {
	for _, f := range s.feeders {
		if err := f.drainPart(a, partition); err != nil {
			return err
		}
	}
	w := s.parts[partition].worker
	s.parts[partition].worker = nil
	if !complete || w.hasSpilled {
		return w.spill()
	}
	defer w.hold.Release()
	sizes := w.table.Sizes()
	s.lastSizes.Store(&sizes)
	results, err := w.table.Finish()
	if err == nil && s.partial {
		return w.table.Export(func(a *vector.Arena, batch vector.Batch) error {
			for _, key := range batch.Columns[:len(s.keyTypes)] {
				key.Expected *= len(s.parts)
			}
			return push(a, batch, 0)
		})
	}
	position := uint64(partition) << positionBits
	for piece := 0; err == nil && piece < results.Pieces(); piece++ {
		err = results.Read(a, piece, func(a *vector.Arena, batch vector.Batch) error {
			position++
			return push(a, batch, position)
		})
	}
	return err
}
