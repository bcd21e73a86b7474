package join

import (
	"cmp"
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/ingest/statement"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/rewrite"
	"github.com/ogham-db/ogham/internal/query/spill"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// candidateBytes is what a step holds for each event that it takes, the hash of a key and its place in a set included.
const candidateBytes = 64

// candidates is the events of one input that a step gives the engine: all that can match, and a few more.
type candidates struct {
	*input
	file   *spill.File
	events []eventName
	// number is the plan's column for an event's place among these, and matched has those that were in a joined row.
	number  *expr.Column
	matched vector.Mask
	// keys is the hashes that the parent's candidates want.
	keys []uint32
}

type eventName struct{ millis, id int64 }

// join runs the SELECT for the leading events in an interval.
func (s *step) join(ctx context.Context, closing chrono.Interval) error {
	hold := s.engine.Budget.Hold()
	defer hold.Release()
	all := make([]*candidates, len(s.compiled.inputs))
	for i, in := range s.compiled.inputs {
		all[i] = &candidates{input: in, file: spill.NewFile(s.engine.SpillDir, in.layout().columns), number: expr.NewColumn("event", types.Long)}
		defer all[i].file.Close()
	}
	for i := range all {
		if err := s.collect(ctx, all, i, closing, hold); err != nil || len(all[0].events) == 0 {
			return err
		}
	}
	insert := s.compiled.insert
	insert.Snapshot = s.Catalog.Snapshot
	insert.Run = func(emit statement.Emit) error { return s.execute(ctx, s.planFor(all), true, emit) }
	written, err := insert.StoreIn(ctx, s.tenant, s.load)
	if s.progress.Written, s.moved = s.progress.Written+written, true; err != nil || len(all) == 1 {
		return err
	}
	for i := 1; i < len(all); i++ {
		if err := s.noteMatches(i, all[i]); err != nil {
			return err
		}
	}
	return s.rejectUnmatchedLeads(all[0])
}

// collect finds an input's candidates, and the keys that they want of later inputs.
func (s *step) collect(ctx context.Context, all []*candidates, input int, closing chrono.Interval, hold *memory.Hold) (err error) {
	c, files := all[input], s.state.sets[eventsOf(input)]
	wantKeys := func(a *vector.Arena, events vector.Batch) error {
		for _, child := range all[input+1:] {
			if child.parent != input {
				continue
			}
			hashes, nulls, err := hashKeys(a, child.wanted, events)
			if err != nil {
				return err
			}
			for row, hash := range hashes {
				if !nulls.Has(row) {
					child.keys = append(child.keys, hash)
				}
			}
		}
		return nil
	}
	keep := func(a *vector.Arena, events vector.Batch) error {
		for row := range events.Len {
			c.events = append(c.events, eventName{events.Columns[timeAt].Longs[row], events.Columns[idAt].Longs[row]})
		}
		return cmp.Or(hold.Resize(hold.SizeBytes()+int64(events.Len)*candidateBytes, "join the pipeline's events"), c.file.Append(a, events), wantKeys(a, events))
	}
	if input == 0 {
		err = s.state.consume(ctx, files, c.layout(), closing, keep)
	} else {
		near := chrono.Interval{Start: max(s.progress.Forgotten, closing.Start-s.definition.WindowMillis), End: closing.End + s.definition.WindowMillis}
		if len(c.keys) > 0 {
			err = s.state.scan(ctx, files, c.layout(), near, newKeySet(c.keys), keep)
		}
		// Where a left join finds nothing, later keys are worked out from nulls.
		nulls := vector.NewBatchBuilder(c.layout().columns)
		nulls.AppendRow(make([]any, len(c.layout().columns))...)
		err = cmp.Or(err, wantKeys(new(vector.Arena), nulls.Batch()))
	}
	c.keys, c.matched = nil, make(vector.Mask, vector.MaskWords(len(c.events)))
	return err
}

func (s *step) execute(ctx context.Context, node plan.Node, concurrent bool, emit visitor) error {
	node, err := rewrite.Apply(ctx, node)
	if err != nil {
		return err
	}
	return s.engine.Run(ctx, exec.Query{Plan: node, Concurrent: concurrent}, emit)
}

// planFor returns the pipeline's plan over some candidates. Its joins run as a query of their own, so that the
// events in their rows can be noted on the way to WHERE and the rest.
func (s *step) planFor(all []*candidates) plan.Node {
	joined := &plan.External{Name: "joined", Output: s.compiled.joins.Columns()}
	joined.Read = func(ctx context.Context, reading plan.Reading) error {
		numbered := &plan.Project{Input: overCandidates(s.compiled.joins, all), Output: plan.Pass(reading.Columns)}
		for _, c := range all {
			numbered.Output = append(numbered.Output, plan.Assignment{Column: c.number, Value: c.number})
		}
		push, wanted := reading.Open(), len(reading.Columns)
		return s.execute(ctx, numbered, false, func(a *vector.Arena, rows vector.Batch) error {
			for i, c := range all {
				numbers := rows.Columns[wanted+i].Flatten(a)
				for row, number := range numbers.Longs[:rows.Len] {
					if !numbers.IsNull(row) {
						c.matched.Set(int(number))
					}
				}
			}
			return push(a, vector.Batch{Len: rows.Len, Columns: rows.Columns[:wanted:wanted]})
		})
	}
	var replace func(plan.Node) plan.Node
	replace = func(node plan.Node) plan.Node {
		if node == s.compiled.joins {
			return joined
		}
		if sort, is := node.(*plan.Sort); is { // of groups, which the table has its own order for
			return replace(sort.Input)
		}
		return plan.MapInputs(node, replace)
	}
	return replace(s.compiled.root)
}

// overCandidates returns a plan that reads candidates in place of streams, and also gives their numbers.
func overCandidates(node plan.Node, all []*candidates) plan.Node {
	if at := slices.IndexFunc(all, func(c *candidates) bool { return plan.Node(c.node) == node }); at >= 0 {
		c := all[at]
		return &plan.External{
			Name: c.node.Name, Table: c.node.Table, Rows: int64(len(c.events)), Output: append(slices.Clip(c.node.Output), c.number), Read: c.read,
		}
	}
	node = plan.MapInputs(node, func(input plan.Node) plan.Node { return overCandidates(input, all) })
	project, narrows := node.(*plan.Project)
	for _, c := range all {
		if narrows && slices.Contains(project.Input.Columns(), c.number) {
			project = &plan.Project{Input: project.Input, Output: append(slices.Clip(project.Output), plan.Assignment{Column: c.number, Value: c.number})}
			node = project
		}
	}
	return node
}

func (c *candidates) read(ctx context.Context, reading plan.Reading) error {
	a, push, first := vector.NewArena(), reading.Open(), 0
	defer a.Release()
	return c.file.Each(a, func(a *vector.Arena, events vector.Batch) error {
		numbers := a.Flat(types.Long, events.Len)
		for row := range numbers.Longs {
			numbers.Longs[row] = int64(first + row)
		}
		first += events.Len
		given, rows := visible(a, events), vector.Batch{Len: events.Len, Columns: a.Vectors(len(reading.Columns))}
		for i, column := range reading.Columns {
			if rows.Columns[i] = numbers; column != c.number {
				rows.Columns[i] = given.Columns[slices.Index(c.node.Output, column)]
			}
		}
		return cmp.Or(context.Cause(ctx), push(a, rows))
	})
}

// noteMatches records the candidates that were matched, in order of time, which is how they will be asked for.
func (s *step) noteMatches(input int, c *candidates) error {
	matches := c.events[:0]
	for number := range c.matched.All() {
		matches = append(matches, c.events[number])
	}
	slices.SortFunc(matches, func(a, b eventName) int { return cmp.Compare(a.millis, b.millis) })
	a, file := vector.NewArena(), s.state.newWriter(matchesLayout)
	defer a.Release()
	defer file.discard()
	for some := range slices.Chunk(matches, vector.BatchRows) {
		a.Reset()
		times, ids := a.Flat(types.Timestamp, len(some)), a.Flat(types.Long, len(some))
		for row, match := range some {
			times.Longs[row], ids.Longs[row] = match.millis, match.id
		}
		if err := file.append(a, vector.Batch{Len: len(some), Columns: []*vector.Vector{times, ids}}); err != nil {
			return err
		}
	}
	return s.state.add(matchesOf(input), file)
}

func (s *step) rejectUnmatchedLeads(c *candidates) error {
	if counts, unmatched := &s.progress.Inputs[0], len(c.events)-c.matched.Count(); unmatched == 0 || counts.Shown >= mostShown {
		counts.Unmatched += int64(unmatched)
		return nil
	}
	a, first := vector.NewArena(), 0
	defer a.Release()
	return c.file.Each(a, func(_ *vector.Arena, events vector.Batch) (err error) {
		for row := 0; row < events.Len && err == nil; row++ {
			if !c.matched.Has(first + row) {
				err = s.rejectUnmatched(0, events, row)
			}
		}
		first += events.Len
		return err
	})
}
