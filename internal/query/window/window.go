// Package window computes window functions over sorted rows that hold whole partitions.
package window

import (
	"github.com/ogham-db/ogham/internal/query/order"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// BytesPerRow estimates the working memory for some calls.
func BytesPerRow(calls int) int { return 72 + 16*calls }

// Rows is where partitions and groups of peers lie in some sorted rows.
type Rows struct {
	count int
	// Partition or group i is the rows from its entry up to the next; the last entry is the number of rows.
	partitions, peers []uint32
	orderKeys         []*vector.Vector
	orderBy           []plan.SortKey
	reserve           func(extraBytes int) error
}

// New looks at the flat keys of rows that are sorted by them. Long computations call reserve now and then with
// the memory that they need beyond BytesPerRow, and stop if it fails.
func New(rows int, partitionKeys, orderKeys []*vector.Vector, orderBy []plan.SortKey, reserve func(extraBytes int) error) *Rows {
	starts := make(vector.Mask, vector.MaskWords(rows+1))
	starts.Set(0)
	starts.Set(rows)
	markChanges(starts, partitionKeys)
	r := &Rows{count: rows, partitions: starts.Rows(nil), orderKeys: orderKeys, orderBy: orderBy, reserve: reserve}
	markChanges(starts, orderKeys)
	r.peers = starts.Rows(nil)
	return r
}

// markChanges adds the rows in which a key differs from the row before.
func markChanges(changes vector.Mask, keys []*vector.Vector) {
	for i, v := range keys {
		switch layout := v.Type.Layout(); {
		case v.Nulls == nil && layout == types.Strings:
			markUnequal(changes, v.Strings)
		case v.Nulls == nil && (layout == types.Longs || layout == types.Doubles):
			markUnequal(changes, v.SortKeys(nil))
		default:
			one, key := order.Order{{}}, keys[i:i+1]
			for row := 1; row < v.Len; row++ {
				if one.Compare(key, row-1, key, row) != 0 {
					changes.Set(row)
				}
			}
		}
	}
}

func markUnequal[T comparable](changes vector.Mask, values []T) {
	for row := 1; row < len(values); row++ {
		changes[row>>6] |= uint64(types.FromBool(values[row] != values[row-1])) << (row & 63)
	}
}

// place is where one group of peers lies.
type place struct {
	start, end           int // of its partition
	firstGroup, endGroup int // of its partition
	group                int
	from, to             int // its own rows
}

func (r *Rows) eachGroup(visit func(place)) {
	var p place
	for i := range len(r.partitions) - 1 {
		p.start, p.end, p.firstGroup = int(r.partitions[i]), int(r.partitions[i+1]), p.endGroup
		for int(r.peers[p.endGroup]) < p.end {
			p.endGroup++
		}
		for p.group = p.firstGroup; p.group < p.endGroup; p.group++ {
			p.from, p.to = int(r.peers[p.group]), int(r.peers[p.group+1])
			visit(p)
		}
	}
}

// Compute returns a call's value for each row. The arguments are flat; an aggregate leaves the skipped rows out.
func (r *Rows) Compute(call plan.WindowCall, args []*vector.Vector, skipped vector.Mask) (*vector.Vector, error) {
	switch call.Function {
	case plan.WindowAggregate:
		return r.aggregate(call, args, skipped)
	case plan.Lag, plan.Lead, plan.FirstValue, plan.LastValue, plan.NthValue:
		return r.navigate(call, args), nil
	}
	return r.rank(call), nil
}

func constantArg(call plan.WindowCall, position int) int {
	if position >= len(call.Args) {
		return 1
	}
	const far = 1 << 40
	value, _ := types.ToLong(call.Args[position].Value)
	return int(max(min(value, far), -far))
}

func (r *Rows) rank(call plan.WindowCall) *vector.Vector {
	v := (*vector.Arena)(nil).Flat(call.Column.Type, r.count)
	buckets := max(constantArg(call, 0), 1)
	r.eachGroup(func(p place) {
		size := p.end - p.start
		for row := p.from; row < p.to; row++ {
			switch call.Function {
			case plan.RowNumber:
				v.Longs[row] = int64(row - p.start + 1)
			case plan.Rank:
				v.Longs[row] = int64(p.from - p.start + 1)
			case plan.DenseRank:
				v.Longs[row] = int64(p.group - p.firstGroup + 1)
			case plan.PercentRank:
				v.Doubles[row] = float64(p.from-p.start) / float64(max(size-1, 1))
			case plan.CumeDist:
				v.Doubles[row] = float64(p.to-p.start) / float64(size)
			default:
				v.Longs[row] = int64(tile(row-p.start, size, buckets))
			}
		}
	})
	return v
}

// tile deals rows into buckets whose sizes differ by at most one, the larger ones first.
func tile(row, rows, buckets int) int {
	size, larger := rows/buckets, rows%buckets
	if row < larger*(size+1) {
		return row/(size+1) + 1
	}
	return (row-larger)/size + 1
}
