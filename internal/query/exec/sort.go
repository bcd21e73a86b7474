package exec

import (
	"cmp"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/order"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/spill"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// sorting orders rows, and may keep only the first few. Rows with equal keys stay in the order in which one worker
// would have made them, so the same data gives the same rows.
type sorting struct {
	*execution
	node    plan.Node // that reports what the sort did
	input   operator
	columns []types.Type // of what is kept: the outputs, then further keys
	outputs int
	keys    []int // positions among the columns
	order   order.Order
	limit   int64 // or plan.NoLimit
	// unsorted means that there are no keys, so that only the batches' positions order the rows.
	unsorted bool
	cutoff   *cutoff

	mutex sync.Mutex
	runs  []*spill.File
}

func (r *execution) newSort(node, input plan.Node, keys []plan.SortKey, outputs []*expr.Expr, limit int64) (_ *sorting, err error) {
	s := &sorting{execution: r, node: node, outputs: len(outputs), limit: limit, unsorted: len(keys) == 0}
	asked := outputList(outputs)
	for _, key := range keys {
		s.keys = append(s.keys, asked.positions(key.Value)...)
		s.order = append(s.order, order.Direction{Descending: key.Descending, NullsLast: key.NullsLast})
	}
	s.columns = typesOf(asked)
	if s.input, err = r.compile(input, asked); err != nil {
		return nil, err
	}
	if !s.unsorted && limit != plan.NoLimit {
		s.cutoff = newCutoff(s)
	}
	return s, nil
}

type sortWorker struct {
	*sorting
	buffer   rowBuffer
	hold     *memory.Hold
	taken    int64
	boundary *boundary
}

// collect runs the input, and returns a worker that has all rows that did not spill, and how to give up their memory.
func (s *sorting) collect() (all *sortWorker, release func(), err error) {
	var workers []*sortWorker
	err = s.input.run(func() sink {
		workers = append(workers, s.newWorker())
		return workers[len(workers)-1].push
	})
	if err != nil && (err != errEnough || !s.unsorted) { //nolint:errorlint // it is never wrapped
		return nil, nil, err
	}
	all, release = s.gather(workers)
	return all, release, nil
}

func (s *sorting) newWorker() *sortWorker { return &sortWorker{sorting: s, hold: s.hold()} }

// twin returns a sort that orders other rows in the same way.
func (s *sorting) twin() *sorting {
	return &sorting{execution: s.execution, node: s.node, columns: s.columns, outputs: s.outputs, keys: s.keys, order: s.order, limit: s.limit}
}

func (s *sorting) gather(workers []*sortWorker) (all *sortWorker, release func()) {
	all = &sortWorker{sorting: s}
	for _, w := range workers {
		all.buffer.absorb(&w.buffer)
	}
	return all, func() {
		for _, w := range workers {
			w.hold.Release()
		}
	}
}

func (s *sorting) run(open func() sink) error {
	all, release, err := s.collect()
	if err != nil {
		return err
	}
	return s.deliver(all, release, open())
}

// deliver gives the gathered rows, and those that spilled, to a sink in order.
func (s *sorting) deliver(all *sortWorker, release func(), push sink) error {
	defer release()
	give := func(a *vector.Arena, batch vector.Batch, position uint64) error {
		batch.Columns = batch.Columns[:s.outputs]
		return push(a, batch, position)
	}
	if len(s.runs) == 0 {
		return all.flush(s.columns, give)
	}
	if err := all.spill(); err != nil {
		return err
	}
	release()
	return s.mergeRuns(give)
}

func (w *sortWorker) push(a *vector.Arena, batch vector.Batch, position uint64) (err error) {
	if w.boundary != nil {
		if batch, err = w.boundary.filter(a, batch, position); err != nil || batch.Len == 0 {
			return err
		}
	}
	w.buffer.add(batch, position)
	if w.taken += int64(batch.Len); w.unsorted && w.limit != plan.NoLimit && w.taken >= w.limit {
		return errEnough // pieces are taken in order, so all earlier rows still arrive
	}
	// Trimming costs a sort, so after the first time wait until it can halve the rows.
	const leastSurplus = 64
	if surplus := int64(w.buffer.rows) - w.limit; w.cutoff != nil && surplus >= 0 && (w.boundary == nil || surplus >= max(w.limit, leastSurplus)) {
		w.trim(a)
	}
	const leastRunBytes = 256 << 10
	size := w.buffer.sizeBytes*3/2 + order.BytesPerRow*int64(w.buffer.rows)
	if w.hold.TryResize(size) || size < leastRunBytes {
		return nil
	}
	defer w.hold.Release()
	return w.spill()
}

func (w *sortWorker) sorted(keys []*vector.Vector, rows int) []uint32 {
	sorted := w.order.Sort(rows, keys, func() bool { return w.interrupted() != nil })
	if w.limit != plan.NoLimit {
		return sorted[:min(int64(len(sorted)), w.limit)]
	}
	return sorted
}

// trim drops the rows beyond the limit, and with them all that come later and are no better.
func (w *sortWorker) trim(a *vector.Arena) {
	w.buffer.arrange()
	keys := make([]*vector.Vector, len(w.keys))
	for i, position := range w.keys {
		keys[i] = w.buffer.column(position, w.columns[position])
	}
	best := w.sorted(keys, w.buffer.rows)
	w.boundary = w.cutoff.at(keys, int(best[len(best)-1]), w.buffer.chunks[len(w.buffer.chunks)-1].position)
	w.buffer.keep(a, best)
}

// flush empties the buffer, which has the given columns, into a sink, in order.
func (w *sortWorker) flush(columns []types.Type, push sink) error {
	if w.cutoff != nil && int64(w.buffer.rows)/3 > w.limit { // sorting twice pays if most rows are then not decoded
		w.trim(nil)
	}
	if w.buffer.arrange(); w.unsorted {
		return w.flushArranged(push)
	}
	all := w.buffer.drain(columns)
	sorted := w.sorted(columnsAt(nil, all, w.keys).Columns, all.Len)
	return w.inBatches(len(sorted), push, func(a *vector.Arena, from, to int) vector.Batch { return all.Take(a, sorted[from:to]) })
}

// flushArranged is flush for rows without keys, whose batches can go on as they are.
func (w *sortWorker) flushArranged(push sink) error {
	chunks, left := w.buffer.chunks, int64(w.buffer.rows)
	if w.buffer = (rowBuffer{}); w.limit != plan.NoLimit {
		left = min(left, w.limit)
	}
	a := vector.NewArena()
	defer a.Release()
	for i := 0; left > 0; i++ {
		a.Reset()
		batch := chunks[i].Slice(a, 0, int(min(int64(chunks[i].Len), left)))
		if err := cmp.Or(w.interrupted(), push(a, batch, uint64(i))); err != nil {
			return err
		}
		left -= int64(batch.Len)
	}
	return nil
}

func (w *sortWorker) spill() error {
	run := w.newRun()
	w.mutex.Lock()
	w.runs = append(w.runs, run)
	w.mutex.Unlock()
	for i := range w.buffer.chunks {
		c := &w.buffer.chunks[i]
		c.Columns = append(c.Columns, vector.Constant(types.Long, int64(c.position), c.Len))
	}
	return w.flush(w.runColumns(), appendTo(run))
}

// runColumns lists what a run holds: the columns, and then each row's position, which settles ties between runs.
func (s *sorting) runColumns() []types.Type { return append(slices.Clip(s.columns), types.Long) }

func (s *sorting) newRun() *spill.File {
	run := spill.NewFile(s.engine.SpillDir, s.runColumns()).Limit(s.admitSpill)
	s.onEnd(run.Close)
	return run
}

func appendTo(file *spill.File) sink {
	return func(a *vector.Arena, batch vector.Batch, _ uint64) error { return file.Append(a, batch) }
}
