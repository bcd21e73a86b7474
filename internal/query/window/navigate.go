package window

import (
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/vector"
)

// navigate computes the functions that give a value from another row.
func (r *Rows) navigate(call plan.WindowCall, args []*vector.Vector) *vector.Vector {
	values, of := args[0], call.Column.Type
	// counted lists the rows that count as a step; before[i] is how many of them lie before row i.
	counted, before := make([]uint32, 0, r.count), make([]int32, r.count+1)
	for row := range r.count {
		if !call.IgnoreNulls || !values.IsNull(row) {
			counted = append(counted, uint32(row))
		}
		before[row+1] = int32(len(counted))
	}
	defaults, hasDefaults := vector.Of(of, nil), len(args) > 2
	if hasDefaults {
		defaults = args[2]
	}
	picked := make([]uint32, r.count)
	pick := func(row, step int, within span) {
		switch {
		case step >= int(before[within.from]) && step < int(before[within.to]):
			picked[row] = counted[step]
		case hasDefaults:
			picked[row] = uint32(r.count + row)
		default:
			picked[row] = uint32(r.count)
		}
	}
	n := constantArg(call, 1)
	switch call.Function {
	case plan.Lag, plan.Lead:
		if call.Function == plan.Lag {
			n = -n
		}
		for i := range len(r.partitions) - 1 {
			partition := span{r.partitions[i], r.partitions[i+1]}
			for row := int(partition.from); row < int(partition.to); row++ {
				switch {
				case n < 0:
					pick(row, int(before[row])+n, partition)
				case n > 0:
					pick(row, int(before[row+1])+n-1, partition)
				default:
					picked[row] = uint32(row)
				}
			}
		}
	case plan.LastValue:
		for row, frame := range r.frames(call.Frame) {
			pick(row, int(before[frame.to])-1, frame)
		}
	default:
		for row, frame := range r.frames(call.Frame) {
			pick(row, int(before[frame.from])+n-1, frame)
		}
	}
	return vector.Concat(nil, of, []*vector.Vector{values, defaults}).Take(nil, picked)
}
