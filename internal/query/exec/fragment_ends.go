package exec

import (
	"cmp"

	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/vector"
)

// export gives the groups to one sink with their states unfinished. The same keys may come more than once.
func (p *groupingPass) export(push sink) error {
	give := func(a *vector.Arena, batch vector.Batch) error { return cmp.Or(p.interrupted(), push(a, batch, 0)) }
	for _, w := range p.workers {
		if _, err := w.table.Finish(); err != nil { // which leaves fewer repeats
			return err
		}
		if err := w.table.Export(give); err != nil {
			return err
		}
		if w.hold.Release(); p.partitions == nil {
			return nil // the first had them all
		}
	}
	p.note(p.node, "spilledBytes=%d", p.partitions.SizeBytes())
	a := vector.NewArena()
	defer a.Release()
	for _, file := range p.partitions.Files {
		if err := file.Each(a, give); err != nil {
			return err
		}
	}
	return nil
}

// merging is an aggregation whose input gives exported groups.
type merging struct{ *aggregation }

func (m merging) run(open func() sink) error {
	keys, done := m.keysFor(m.node)
	defer done()
	return m.newPass(keys, 0, m.workers).newPartitioned(m.spilled, (*groupingWorker).merge).run(open)
}

func (w *groupingWorker) merge(a *vector.Arena, exported vector.Batch) error {
	for _, key := range exported.Columns[:len(w.ownKeys)] {
		w.table.ExpectedRows = max(w.table.ExpectedRows, key.Expected)
	}
	return cmp.Or(w.interrupted(), w.table.Merge(a, exported), w.account())
}

// candidates gives the rows that a limited sort keeps, but at the positions at which they came,
// so that sorting them again with others settles ties as one sort would have.
type candidates struct{ *sorting }

func (c candidates) run(open func() sink) error {
	all, _, err := c.collect()
	if err != nil {
		return err
	}
	push, a := open(), vector.NewArena()
	defer a.Release()
	for _, run := range c.runs {
		if err := run.Each(a, func(a *vector.Arena, batch vector.Batch) error { return c.giveSpilled(a, batch, push) }); err != nil {
			return err
		}
	}
	if c.cutoff != nil && int64(all.buffer.rows) > c.limit {
		all.trim(nil)
	}
	all.buffer.arrange()
	room := c.limit
	for _, kept := range all.buffer.chunks {
		a.Reset()
		batch := vector.Batch{Len: kept.Len, Columns: kept.Columns[:c.outputs]}.Slice(a, 0, int(min(room, int64(kept.Len))))
		if err := push(a, batch, kept.position); err != nil {
			return err
		}
		if room -= int64(batch.Len); room == 0 {
			break
		}
	}
	return nil
}

func (c candidates) giveSpilled(a *vector.Arena, batch vector.Batch, push sink) error {
	positions, rows := batch.Columns[len(c.columns)].Longs, vector.Batch{Len: batch.Len, Columns: batch.Columns[:c.outputs]}
	for from, to := 0, 1; from < batch.Len; to++ {
		if to < batch.Len && positions[to] == positions[from] {
			continue
		}
		if err := push(a, rows.Slice(a, from, to), uint64(positions[from])); err != nil {
			return err
		}
		from = to
	}
	return c.interrupted()
}

// limitOver returns a limit of the candidates that a node gives, in no order.
func limitOver(node *plan.Limit, rows plan.Node) *plan.Limit {
	_, keys := sortBelow(node)
	var input plan.Node = &plan.Sort{Input: rows, Keys: keys}
	if len(keys) == 0 { // right under a limit, it would stop at the first rows to arrive
		input = &plan.Project{Input: input, Output: plan.Pass(rows.Columns())}
	}
	return &plan.Limit{Input: input, Offset: node.Offset, Count: node.Count}
}
