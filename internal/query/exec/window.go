package exec

import (
	"cmp"
	"slices"

	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/order"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/window"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// windowing sorts its input by partition and order, and computes the calls over a few whole partitions at a time.
type windowing struct {
	*execution
	node                   *plan.Window
	wanted                 []*expr.Column
	sort                   *sorting
	columns                []types.Type
	carried                int
	partitionBy, orderedBy []int
	inputs                 []measureInput
	numbered               map[int]storedPath // the columns that hold the ids of partition keys

	push     sink
	position uint64
	pending  rowBuffer
	lastKeys []*vector.Vector // the partition of the last pending row
	held     *memory.Hold
}

// leastClaimBytes goes unclaimed, so that small partitions get by when a sort has taken all there is.
const leastClaimBytes = 1 << 20

// newWindow may be told to partition stored text by its table-wide ids, which leaves the partitions in no order.
func (r *execution) newWindow(node *plan.Window, wanted []*expr.Column, byIDs bool) (_ operator, columns []*expr.Column, err error) {
	columns = among(wanted, node.Input)
	asked := outputList(slices.Clone(columns))
	w := &windowing{execution: r, node: node, wanted: wanted, carried: len(columns), numbered: map[int]storedPath{}}
	var keys []plan.SortKey
	for _, value := range node.PartitionBy {
		keys = append(keys, plan.SortKey{Value: value})
	}
	for _, key := range node.OrderBy {
		keys, w.orderedBy = append(keys, key), append(w.orderedBy, asked.positions(key.Value)...)
	}
	for _, call := range node.Calls {
		args := call.Args
		if call.Aggregate != nil {
			args = call.Aggregate.Args
		}
		w.inputs = append(w.inputs, measureInput{args: asked.positions(args...), filter: asked.flagPosition(call.Filter)})
		columns = append(columns, call.Column)
	}
	for _, value := range node.PartitionBy {
		if column, isStored := r.storedText(node.Input, value); isStored && byIDs {
			w.numbered[len(asked)], w.partitionBy, asked = column, append(w.partitionBy, len(asked)), append(asked, value)
		} else {
			w.partitionBy = append(w.partitionBy, asked.positions(value)...)
		}
	}
	if w.sort, err = r.newSort(node, node.Input, keys, asked, plan.NoLimit); err != nil {
		return nil, nil, err
	}
	w.columns = w.sort.columns
	copy(w.sort.keys, w.partitionBy)
	for position := range w.numbered {
		w.columns[position] = types.Long
	}
	return w, columns, nil
}

func (w *windowing) run(open func() sink) error {
	if isShared(w.node) {
		return w.runShared(open)
	}
	return w.compute(open(), 0, func(take sink) error { return w.sort.run(func() sink { return take }) })
}

// compute gives a sink the results for the rows that sorted delivers, at positions above the given one.
func (w windowing) compute(push sink, position uint64, sorted func(sink) error) error {
	w.push, w.position, w.held = push, position, w.hold()
	defer w.held.Release()
	if err := sorted(w.take); err != nil {
		return err
	}
	return w.flush()
}

// take computes what is pending once a batch shows that its last partition has ended.
func (w *windowing) take(a *vector.Arena, batch vector.Batch, _ uint64) error {
	keys, same := columnsAt(a, batch, w.partitionBy).Flatten(a), make(order.Order, len(w.partitionBy))
	last := batch.Len - 1
	start := last // of the batch's last partition
	for start > 0 && same.Compare(keys.Columns, start-1, keys.Columns, last) == 0 {
		start--
	}
	if start > 0 || w.lastKeys != nil && same.Compare(w.lastKeys, 0, keys.Columns, 0) != 0 {
		w.pending.borrow(batch.Slice(a, 0, start), 0)
		if err := w.flush(); err != nil {
			return err
		}
	}
	w.pending.add(batch.Slice(a, start, batch.Len), 0)
	w.lastKeys = keys.Take(nil, []uint32{uint32(last)}).Columns
	size := w.pending.sizeBytes*3/2 + int64(w.pending.rows*window.BytesPerRow(len(w.inputs)))
	return w.held.Resize(max(size-leastClaimBytes, 0), "hold one partition of a window")
}

func (w *windowing) flush() error {
	rows := w.pending.drain(w.columns)
	if rows.Len == 0 {
		return nil
	}
	claimed := w.held.SizeBytes()
	reserve := func(extraBytes int) error {
		size := max(w.held.SizeBytes(), claimed+int64(extraBytes)-leastClaimBytes)
		return cmp.Or(w.interrupted(), w.held.Resize(size, "hold the results of a window function"))
	}
	sorted := window.New(rows.Len, columnsAt(nil, rows, w.partitionBy).Columns, columnsAt(nil, rows, w.orderedBy).Columns, w.node.OrderBy, reserve)
	results := vector.Batch{Len: rows.Len, Columns: slices.Clone(rows.Columns[:w.carried])}
	for i, call := range w.node.Calls {
		input := w.inputs[i].from(nil, rows)
		result, err := sorted.Compute(call, input.Args, input.Skipped)
		if err != nil {
			return err
		}
		results.Columns = append(results.Columns, result)
	}
	return w.inBatches(rows.Len, func(a *vector.Arena, batch vector.Batch, _ uint64) error {
		w.position++
		return w.push(a, batch, w.position)
	}, results.Slice)
}
