package exec

import (
	"cmp"
	"errors"

	"github.com/ogham-db/ogham/internal/query/group"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/spill"
	"github.com/ogham-db/ogham/internal/vector"
)

// windowShares is how many ways a large input is split by partition.
const windowShares = 16

// isShared reports whether a window's partitions are worth computing on several workers.
func isShared(node *plan.Window) (large bool) {
	plan.Walk(node, func(below plan.Node) bool {
		scan, isScan := below.(*plan.Scan)
		large = large || isScan && scan.IsLarge()
		return !large
	})
	return large && len(node.PartitionBy) > 0
}

func (w *windowing) runShared(open func() sink) error {
	var sorts [windowShares]*sorting
	for i := range sorts {
		sorts[i] = w.sort.twin()
	}
	ids, keys := w.newTableIDs(), map[int]*group.Key{}
	defer ids.release()
	for position, column := range w.numbered {
		keys[position] = ids.keyOf(column)
	}
	var dealers []*windowDealer
	err := w.sort.input.run(func() sink {
		d := &windowDealer{windowing: w, keys: keys}
		for i, sort := range sorts {
			d.shares[i] = sort.newWorker()
		}
		dealers = append(dealers, d)
		return d.add
	})
	var workers [windowShares][]*sortWorker
	for _, d := range dealers {
		err = cmp.Or(err, d.deal(nil))
		for i, worker := range d.shares {
			workers[i] = append(workers[i], worker)
		}
	}
	if errors.Is(err, errTooManyIDs) {
		for i, sort := range sorts {
			_, release := sort.gather(workers[i])
			release()
		}
		return w.runAgainByText(open)
	} else if err != nil {
		return err
	}
	return w.share(w.workers, windowShares, func() pieceWork {
		push := open()
		return func(_ *vector.Arena, i int) error {
			all, release := sorts[i].gather(workers[i])
			return w.compute(push, uint64(i)<<positionBits, func(take sink) error { return sorts[i].deliver(all, release, take) })
		}
	})
}

var errTooManyIDs = errors.New("too many ids to keep in memory")

func (w *windowing) runAgainByText(open func() sink) error {
	w.note(w.node, "restarted=tooManyKeys")
	again, _, err := w.newWindow(w.node, w.wanted, false)
	if err != nil {
		return err
	}
	return again.run(open)
}

// windowDealer splits one worker's rows among the shares. It first gathers batches that follow each other,
// or each share would get a great many tiny ones.
type windowDealer struct {
	*windowing
	keys        map[int]*group.Key // by the position of a column that is to hold ids
	shares      [windowShares]*sortWorker
	gathered    rowBuffer
	first, last uint64 // the positions of what is gathered
}

func (d *windowDealer) add(a *vector.Arena, batch vector.Batch, position uint64) error {
	const mostGatheredBytes = 1 << 20
	if position-d.last > 1 || d.gathered.sizeBytes > mostGatheredBytes {
		if err := d.deal(a); err != nil {
			return err
		}
	}
	if d.last = position; d.gathered.rows == 0 {
		d.first = position
	}
	batch.Columns = append(a.Vectors(len(batch.Columns))[:0], batch.Columns...)
	for column, key := range d.keys {
		if !d.mayGrow(key) {
			return errTooManyIDs
		}
		batch.Columns[column] = key.IDs(a, batch.Columns[column])
	}
	d.gathered.add(batch, position)
	return nil
}

func (d *windowDealer) deal(a *vector.Arena) error {
	rows := d.gathered.drain(d.sort.columns)
	return spill.Split(a, rows, columnsAt(a, rows, d.partitionBy).Columns, windowShares, -1, func(i int, share vector.Batch) error {
		return d.shares[i].push(a, share, d.first)
	})
}
