package aggregate

import (
	"crypto/sha256"
	"fmt"

	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Fold is an aggregate that a user writes as expressions. Its totals all have the type of Total.
type Fold struct {
	// Step gives the next total from Total and from Inputs, which stand for the call's arguments.
	Total  *expr.Column
	Inputs []*expr.Column
	Step   *expr.Expr
	// Combine gives one total from Total and Other.
	Other   *expr.Column
	Combine *expr.Expr
	// Initial is the total before the first row, and Empty the result for a group that has none.
	Initial, Empty any
}

// Call applies the fold to arguments, one for each of its inputs.
func (f Fold) Call(args []*expr.Expr) *Call {
	step := eval.Compile(append([]*expr.Column{f.Total}, f.Inputs...), f.Step)
	combine := eval.Compile([]*expr.Column{f.Total, f.Other}, f.Combine)
	// The name must tell folds apart, and printed expressions leave out their types.
	typed, usesLookups := sha256.New(), false
	for _, e := range []*expr.Expr{f.Step, f.Combine} {
		expr.Rewrite(e, func(part *expr.Expr) *expr.Expr {
			_, _ = fmt.Fprintf(typed, "%d %s %q;", part.Op, part.Type, part.Name)
			usesLookups = usesLookups || function.IsLookup(part)
			return nil
		})
	}
	bounds := types.AppendJSON(nil, []any{f.Initial, f.Empty})
	return &Call{
		Name: fmt.Sprintf("FOLD#%x(%v, %v, %s, %s)", typed.Sum(nil)[:12], f.Inputs, f.Step, f.Combine, bounds), UsesLookups: usesLookups,
		Args: args, Type: f.Total.Type, State: []types.Type{f.Total.Type, types.Boolean}, KeepsNulls: true,
		New: func() Accumulator { return &folding{Fold: f, step: step, combine: combine} },
	}
}

type folding struct {
	Fold
	step, combine *eval.Program
	totals        []any
	seen          vector.Mask
	totalBytes    int
}

func (f *folding) Grow(n int)     { f.totals, f.seen = grown(f.totals, n), f.seen.Grown(n) }
func (f *folding) SizeBytes() int { return 16*cap(f.totals) + f.totalBytes }

func (f *folding) set(group uint32, total any) {
	f.seen.Set(int(group))
	f.totals[group], f.totalBytes = total, f.totalBytes+types.SizeBytes(total)-types.SizeBytes(f.totals[group])
}

func (f *folding) gather(groups []uint32, unseen any) *vector.Vector {
	totals := vector.NewBuilder(f.Total.Type)
	for _, group := range groups {
		if f.seen.Has(int(group)) {
			totals.AppendValue(f.totals[group])
		} else {
			totals.AppendValue(unseen)
		}
	}
	return totals.Vector()
}

// apply runs a program over some rows, in rounds that hold at most one row of each group.
func (f *folding) apply(program *eval.Program, groups, rows []uint32, args []*vector.Vector) error {
	var rounds [][]uint32
	roundOf := map[uint32]int{}
	for _, row := range rows {
		round := roundOf[groups[row]]
		roundOf[groups[row]]++
		rounds = grown(rounds, round+1)
		rounds[round] = append(rounds[round], row)
	}
	a := vector.NewArena()
	defer a.Release()
	for _, round := range rounds {
		a.Reset()
		ids, columns := a.Codes(len(round)), a.Vectors(1+len(args))
		for i, row := range round {
			ids[i] = groups[row]
		}
		columns[0] = f.gather(ids, f.Initial)
		for i, arg := range args {
			columns[1+i] = arg.Take(a, round)
		}
		totals, err := program.Run(a, vector.Batch{Len: len(round), Columns: columns})
		if err != nil {
			return err
		}
		for i, group := range ids {
			f.set(group, totals.Columns[0].Value(i))
		}
	}
	return nil
}

func (f *folding) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	return f.apply(f.step, groups.Each(a), a.Sequence(0, groups.Len), args)
}

func (f *folding) Export(a *vector.Arena, groups []uint32) []*vector.Vector {
	seen := a.Flat(types.Boolean, len(groups))
	for i, group := range groups {
		seen.Longs[i] = types.FromBool(f.seen.Has(int(group)))
	}
	return []*vector.Vector{f.gather(groups, nil), seen}
}

func (f *folding) Merge(a *vector.Arena, groups []uint32, states []*vector.Vector) error {
	rows := a.Codes(len(groups))[:0]
	for row, group := range groups {
		switch {
		case states[1].Longs[row] == 0:
		case f.seen.Has(int(group)):
			rows = append(rows, uint32(row))
		default:
			f.set(group, states[0].Value(row))
		}
	}
	return f.apply(f.combine, groups, rows, states[:1])
}

func (f *folding) Finish(_ *vector.Arena, groups []uint32) (*vector.Vector, error) {
	return f.gather(groups, f.Empty), nil
}
