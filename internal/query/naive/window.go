package naive

import (
	"math/big"
	"slices"

	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

// sortedPartition is one partition's rows in order, with the number of each one's group of peers.
type sortedPartition struct {
	rows    []row
	groups  []int
	orderBy []plan.SortKey
}

func windows(node *plan.Window, inputs []row) (rows []row) {
	for _, part := range partition(inputs, node.PartitionBy) {
		slices.SortStableFunc(part, func(a, b row) int { return compareRows(node.OrderBy, a, b) })
		p := sortedPartition{rows: part, groups: make([]int, len(part)), orderBy: node.OrderBy}
		for i := 1; i < len(part); i++ {
			p.groups[i] = p.groups[i-1] + int(types.FromBool(compareRows(node.OrderBy, part[i-1], part[i]) != 0))
		}
		for i, r := range part {
			added := row{}
			for _, call := range node.Calls {
				added[call.Column] = p.compute(call, i)
			}
			rows = append(rows, r.with(added))
		}
	}
	return rows
}

func (p sortedPartition) compute(call plan.WindowCall, at int) any {
	size, args := len(p.rows), p.rows[at].values(call.Args)
	before, _ := slices.BinarySearch(p.groups, p.groups[at])
	through, _ := slices.BinarySearch(p.groups, p.groups[at]+1)
	switch call.Function {
	case plan.WindowAggregate:
		return measured(call.Aggregate, call.Distinct, where(p.frame(call.Frame, at), call.Filter))
	case plan.RowNumber:
		return int64(at + 1)
	case plan.Rank:
		return int64(before + 1)
	case plan.DenseRank:
		return int64(p.groups[at] + 1)
	case plan.PercentRank:
		return float64(before) / float64(max(size-1, 1))
	case plan.CumeDist:
		return float64(through) / float64(size)
	case plan.NTile:
		var tiles []int64
		for i := range int64(size) {
			tiles = append(tiles, i%args[0].(int64)+1)
		}
		slices.Sort(tiles)
		return tiles[at]
	}
	return p.navigate(call, at, args)
}

func (p sortedPartition) navigate(call plan.WindowCall, at int, args []any) any {
	steps, otherwise := int64(1), any(nil)
	if len(args) > 1 {
		steps = args[1].(int64)
	}
	if len(args) > 2 {
		otherwise = args[2]
	}
	var path []row
	switch isLag := call.Function == plan.Lag; {
	case steps == 0:
		return args[0]
	case !isLag && call.Function != plan.Lead:
		if path = p.frame(call.Frame, at); call.Function == plan.LastValue {
			slices.Reverse(path)
		}
	case isLag == (steps > 0):
		path = slices.Clone(p.rows[:at])
		slices.Reverse(path)
	default:
		path = p.rows[at+1:]
	}
	steps = max(steps, -steps)
	for _, r := range path {
		if value := r.value(call.Args[0]); value != nil || !call.IgnoreNulls {
			if steps--; steps == 0 {
				return value
			}
		}
	}
	return otherwise
}

func (p sortedPartition) frame(frame plan.Frame, at int) (rows []row) {
	for other, r := range p.rows {
		if (frame.Start.Unbounded || p.side(frame.Unit, frame.Start.Offset, at, other) >= 0) &&
			(frame.End.Unbounded || p.side(frame.Unit, frame.End.Offset, at, other) <= 0) {
			rows = append(rows, r)
		}
	}
	return rows
}

// side tells whether another row lies before, on or after the point at an offset from a row.
func (p sortedPartition) side(unit plan.FrameUnit, offset float64, at, other int) int {
	groupsApart := float64(p.groups[other] - p.groups[at])
	switch {
	case unit == plan.RowsFrame:
		return types.CompareDoubles(float64(other-at), offset)
	case unit == plan.GroupsFrame || offset == 0:
		return types.CompareDoubles(groupsApart, offset)
	}
	key := p.orderBy[0]
	from, to := p.rows[at].value(key.Value), p.rows[other].value(key.Value)
	here, hasHere := types.ToDouble(from)
	there, hasThere := types.ToDouble(to)
	if long, isLong := from.(int64); isLong && hasThere { // large longs that are close round to one double
		here = 0
		there, _ = new(big.Int).Sub(big.NewInt(to.(int64)), big.NewInt(long)).Float64()
	}
	switch {
	case !hasHere || !hasThere:
		return types.CompareDoubles(groupsApart, 0)
	case key.Descending:
		return types.CompareDoubles(here-offset, there)
	}
	return types.CompareDoubles(there, here+offset)
}
