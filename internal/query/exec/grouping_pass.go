package exec

import (
	"cmp"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/group"
	"github.com/ogham-db/ogham/internal/query/spill"
	"github.com/ogham-db/ogham/internal/vector"
)

// groupingPass is one attempt to group some rows in memory. What does not fit goes to partitions on disk,
// each of which gets a pass of its own.
type groupingPass struct {
	*aggregation
	level   int
	threads int // that may give its results
	workers []*groupingWorker

	mutex      sync.Mutex
	keys       []*group.Key // for tables made from now on
	partitions *spill.Partitions
}

type groupingWorker struct {
	*groupingPass
	ownKeys []*group.Key
	table   *group.Table
	hold    *memory.Hold
	// alone marks a worker that shares no dictionary that grows, and is not among the pass's own.
	alone      bool
	hasSpilled bool
}

func (g *aggregation) newPass(keys []*group.Key, level, threads int) *groupingPass {
	return &groupingPass{aggregation: g, keys: keys, level: level, threads: threads}
}

func (p *groupingPass) newWorker() *groupingWorker {
	w := &groupingWorker{groupingPass: p, hold: p.hold()}
	w.startTable(p.keys)
	p.workers = append(p.workers, w)
	return w
}

func (p *groupingPass) workerAlone(keys []*group.Key) *groupingWorker {
	w := &groupingWorker{groupingPass: p, hold: p.hold(), alone: true}
	w.startTable(keys)
	return w
}

// add takes in a batch of the input.
func (w *groupingWorker) add(a *vector.Arena, batch vector.Batch) error {
	var few [8]group.Measure
	measures := few[:0]
	for _, input := range w.inputs {
		measures = append(measures, input.from(a, batch))
	}
	return cmp.Or(w.table.Add(a, batch, measures), w.account())
}

func (w *groupingWorker) startTable(keys []*group.Key) {
	const shareOfBudget = 8
	w.ownKeys, w.table = keys, group.NewTable(keys, w.calls)
	w.table.SparseBytes = int(w.allowance.Budget.LimitBytes()) / shareOfBudget / w.execution.workers
}

// account claims the table's memory, and spills it if the budget refuses.
func (w *groupingWorker) account() error {
	// A smaller table is not worth a trip to disk, and splitting more often than this cannot be helping.
	const leastSpillBytes, deepestLevel = 256 << 10, 8
	size := int64(w.table.SizeBytes())
	for _, key := range w.ownKeys {
		switch d := key.Dictionary(); {
		case !w.alone:
			size += uncachedBytes(d) / int64(len(w.workers))
		case !d.Lasting():
			size += d.SizeBytes()
		}
	}
	size += size / 2 // a table that grows is briefly there twice
	switch {
	case w.hold.TryResize(size) || size < leastSpillBytes:
		return nil
	case len(w.ownKeys) == 0 || w.level == deepestLevel:
		return w.hold.Resize(size, "hold the aggregates of one group")
	}
	return w.spill()
}

func (w *groupingWorker) spill() error {
	w.mutex.Lock()
	if w.partitions == nil {
		w.partitions = spill.NewPartitions(w.engine.SpillDir, w.spilled, w.level).Limit(w.admitSpill)
		w.onEnd(w.partitions.Close)
	}
	if slices.Equal(w.keys, w.ownKeys) { // dictionaries only grow, so start new ones
		w.keys = group.NewKeys(w.keyTypes)
	}
	keys := w.keys
	w.mutex.Unlock()
	if w.hasSpilled = true; w.alone {
		keys = group.NewKeys(w.keyTypes)
	}
	defer w.hold.Release()
	defer w.startTable(keys)
	return w.table.Export(func(a *vector.Arena, batch vector.Batch) error {
		batch = batch.Flatten(a)
		return cmp.Or(w.interrupted(), w.partitions.Append(a, batch, batch.Columns[:len(keys)]))
	})
}

// combine moves all groups to the first worker, for as long as none has spilled.
func (p *groupingPass) combine() error {
	if len(p.workers) == 0 {
		p.newWorker()
	}
	slices.SortFunc(p.workers, func(a, b *groupingWorker) int { return cmp.Compare(b.table.SizeBytes(), a.table.SizeBytes()) })
	first := p.workers[0]
	for _, w := range p.workers[1:] {
		if p.partitions != nil {
			break
		}
		if err := first.table.Absorb(w.table); err != nil {
			return err
		}
		w.startTable(p.keys)
		w.hold.Release()
		if err := cmp.Or(p.interrupted(), first.account()); err != nil {
			return err
		}
	}
	return nil
}

// finish gives the groups to the sinks.
func (p *groupingPass) finish(open func() sink) error {
	switch err := p.combine(); {
	case err != nil:
		return err
	case p.partial:
		return p.export(open())
	case p.partitions != nil:
		return p.finishSpilled(open)
	}
	first := p.workers[0]
	defer first.hold.Release()
	results, err := first.table.Finish()
	if err != nil {
		return err
	}
	return p.share(p.threads, results.Pieces(), func() pieceWork {
		push := open()
		return func(a *vector.Arena, piece int) error {
			position := uint64(piece) << positionBits
			return results.Read(a, piece, func(a *vector.Arena, batch vector.Batch) error {
				position++
				return push(a, batch, position)
			})
		}
	})
}

func (p *groupingPass) finishSpilled(open func() sink) error {
	for _, w := range p.workers {
		if err := w.spill(); err != nil {
			return err
		}
	}
	defer p.partitions.Close()
	if p.level == 0 {
		p.note(p.node, "spilledBytes=%d", p.partitions.SizeBytes())
	}
	return p.share(p.threads, len(p.partitions.Files), func() pieceWork {
		push := open()
		return func(a *vector.Arena, piece int) error { return p.regroup(a, p.partitions.Files[piece], push, piece) }
	})
}

// regroup merges the groups of one partition, and gives them to one sink.
func (p *groupingPass) regroup(a *vector.Arena, file *spill.File, push sink, piece int) error {
	defer file.Close()
	pass := p.newPass(group.NewKeys(p.keyTypes), p.level+1, 1)
	if err := file.Each(a, pass.newWorker().merge); err != nil {
		return err
	}
	position := uint64(piece) << positionBits
	return pass.finish(func() sink {
		return func(a *vector.Arena, batch vector.Batch, _ uint64) error {
			position++
			return push(a, batch, position)
		}
	})
}
