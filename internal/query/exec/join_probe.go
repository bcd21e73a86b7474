package exec

import (
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// probe is one worker's pass of left rows through a joinTable.
type probe struct {
	*joinTable
	push         sink
	scratch      *vector.Arena // for one batch of pairs, of which a left batch may make many
	rightMatched vector.Mask   // nil unless right rows with no match are wanted

	// These are about the left batch at hand.
	rows             vector.Batch
	position         uint64
	matched, unknown vector.Mask
}

func (p *probe) join(a *vector.Arena, batch vector.Batch, position uint64) error {
	keys := columnsAt(a, batch, p.left.keys)
	numbers := p.lookup.Find(a, keys)
	p.rows, p.position = vector.Batch{Len: batch.Len, Columns: batch.Columns[:p.left.carried]}, position
	p.matched, p.unknown = a.Mask(batch.Len), a.Mask(batch.Len)
	kind, found := p.node.Kind, a.Mask(batch.Len)
	kernel.MatchSet(found, numbers, p.occupied)
	switch {
	case kind >= plan.SemiJoin && p.condition == nil && p.member == nil:
		p.matched = found
	case p.unique && p.condition == nil && (kind == plan.LeftJoin || kind == plan.SingleJoin):
		return p.push(a, p.beside(a, p.rows, p.onlyMatches(a, numbers, found)), position)
	case p.unique && found.Any():
		selected := vector.Select(found)
		if err := p.takePairs(selected.Rows(a), p.firstMatches(a, selected.Codes(a, numbers))); err != nil {
			return err
		}
	default:
		if err := p.eachPairs(a, numbers, found); err != nil {
			return err
		}
	}
	if p.keyMember && p.rightHasNull {
		p.unknown = a.FullMask(batch.Len)
	} else if p.keyMember && p.rightHasRows {
		p.unknown.Or(keys.Columns[0].NullMask(a))
	}
	return p.giveLeftRows(a)
}

// onlyMatches returns each left row's match among unique keys, or the null row.
func (p *probe) onlyMatches(a *vector.Arena, numbers []uint32, found vector.Mask) []uint32 {
	selected := vector.Select(found)
	if selected.Count == len(numbers) {
		return p.firstMatches(a, numbers)
	}
	matches, rows := a.Codes(len(numbers)), selected.Rows(a)
	kernel.Fill32(matches, uint32(p.size))
	for i, match := range p.firstMatches(a, selected.Codes(a, numbers)) {
		matches[rows[i]] = match
	}
	return matches
}

// firstMatches returns the first right row of each number, all of which have one.
func (p *probe) firstMatches(a *vector.Arena, numbers []uint32) []uint32 {
	matches := a.Codes(len(numbers))
	kernel.Gather32(matches, p.starts, numbers)
	kernel.Gather32(matches, p.listed, matches)
	return matches
}

// eachPairs goes through the pairs of rows with equal keys, a batch at a time.
func (p *probe) eachPairs(a *vector.Arena, numbers []uint32, found vector.Mask) error {
	lefts, rights, count := a.Codes(vector.BatchRows), a.Codes(vector.BatchRows), 0
	var firsts, seconds []int64
	if p.sorted != nil {
		firsts, seconds = endsOf(a, p.ranges.left, p.rows)
	}
	for row := range found.All() {
		from, to := p.starts[numbers[row]], p.starts[numbers[row]+1]
		if firsts != nil {
			from, to = p.sorted.narrow(from, to, firsts[row], seconds[row])
		}
		for _, match := range p.listed[from:to] {
			lefts[count], rights[count] = uint32(row), match
			if count++; count < vector.BatchRows {
				continue
			}
			if err := p.takePairs(lefts, rights); err != nil {
				return err
			}
			if count = 0; p.node.Kind >= plan.SemiJoin && p.matched.Has(row) {
				break
			}
		}
	}
	if count == 0 {
		return nil
	}
	return p.takePairs(lefts[:count], rights[:count])
}

func (p *probe) takePairs(lefts, rights []uint32) error {
	a := p.scratch
	a.Reset()
	if err := p.interrupted(); err != nil {
		return err
	}
	left := p.rows
	if !p.unique || len(lefts) < left.Len { // otherwise every row has its one match
		left = left.Take(a, lefts)
	}
	pairs := p.beside(a, left, rights)
	if p.condition != nil {
		passed, err := p.condition.Match(a, pairs)
		if err != nil || !passed.Any() {
			return err
		}
		selected := vector.Select(passed)
		pairs, lefts, rights = pairs.Filter(a, &selected), selected.Codes(a, lefts), selected.Codes(a, rights)
	}
	if p.member != nil {
		return p.takeMembers(a, pairs, lefts)
	}
	if p.node.Kind == plan.SingleJoin {
		for _, row := range lefts {
			if p.matched.Has(int(row)) {
				return errs.Invalid("a subquery that is used as a value gave more than one row; aggregate it, or add LIMIT 1")
			}
			p.matched.Set(int(row))
		}
	} else if p.node.Kind != plan.InnerJoin {
		p.matched.SetAll(a, lefts)
	}
	if p.rightMatched != nil {
		p.rightMatched.SetAll(a, rights)
	}
	if p.node.Kind >= plan.SemiJoin {
		return nil
	}
	return p.push(a, pairs, p.position)
}

func (p *probe) takeMembers(a *vector.Arena, pairs vector.Batch, lefts []uint32) error {
	results, err := p.member.Run(a, pairs)
	if err != nil {
		return err
	}
	equal := results.Columns[0].Flatten(a)
	for i, row := range lefts {
		if equal.IsNull(i) {
			p.unknown.Set(int(row))
		} else if equal.Longs[i] != 0 {
			p.matched.Set(int(row))
		}
	}
	return nil
}

// giveLeftRows gives what the kind of join makes of left rows by themselves.
func (p *probe) giveLeftRows(a *vector.Arena) error {
	rows := p.rows
	switch p.node.Kind {
	case plan.InnerJoin, plan.RightJoin:
		return nil
	case plan.MarkJoin:
		mark := a.Flat(types.Boolean, rows.Len)
		for row := range mark.Longs {
			mark.Longs[row] = types.FromBool(p.matched.Has(row))
		}
		if p.unknown.AndNot(p.matched); p.unknown.Any() {
			mark.Nulls = p.unknown
		}
		rows.Columns = append(slices.Clip(rows.Columns), mark)
		return p.push(a, rows, p.position)
	case plan.SemiJoin:
	default:
		p.matched.Invert(rows.Len)
	}
	selected := vector.Select(p.matched)
	if selected.Count == 0 {
		return nil
	}
	if rows = rows.Filter(a, &selected); p.node.Kind < plan.SemiJoin {
		nullRow := a.Codes(rows.Len)
		kernel.Fill32(nullRow, uint32(p.size))
		rows = p.beside(a, rows, nullRow)
	}
	return p.push(a, rows, p.position)
}
