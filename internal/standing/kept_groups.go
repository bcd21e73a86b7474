package standing

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/group"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// groupKeeper merges unfinished groups. An aggregate cannot forget a row, so if a window moves it also keeps the
// groups of each pane, and merges those anew. They stay encoded, since merging takes over what it is given.
type groupKeeper struct {
	columns []types.Type // the keys, and then the results
	keys    int
	calls   []*aggregate.Call
	total   *groupTable
	logs    []*paneLog // nil unless some window moves
}

// paneLog is all the groups of one part that may still be needed.
type paneLog struct {
	*part
	merged  chrono.Interval // the window that the total has
	batches [][]byte
	// sizeBytes is that of the batches, and tidyBytes what it was after they were last merged with each other.
	sizeBytes, tidyBytes int64
}

func newGroupKeeper(node *plan.Aggregate, parts []*part) *groupKeeper {
	k := &groupKeeper{keys: len(node.Keys)}
	for _, key := range node.Keys {
		k.columns = append(k.columns, key.Value.Type)
	}
	for _, measure := range node.Measures {
		k.columns, k.calls = append(k.columns, measure.Column.Type), append(k.calls, measure.Call)
	}
	k.total = newGroupTable(k.columns[:k.keys], k.calls)
	if slices.ContainsFunc(parts, (*part).moves) {
		for _, p := range parts {
			k.logs = append(k.logs, &paneLog{part: p, merged: p.within})
		}
	}
	return k
}

func (k *groupKeeper) add(from *part, encoded []byte) error {
	const slackBytes = 64 << 10
	if err := k.merge(from, encoded); err != nil || k.logs == nil {
		return err
	}
	log := k.logs[slices.IndexFunc(k.logs, func(l *paneLog) bool { return l.part == from })]
	if log.append(encoded); log.sizeBytes > 2*log.tidyBytes+slackBytes {
		return k.tidy(log)
	}
	return nil
}

func (l *paneLog) append(encoded []byte) {
	const batchBytes = 256 // makes many small ones count
	l.batches, l.sizeBytes = append(l.batches, encoded), l.sizeBytes+int64(batchBytes+len(encoded))
}

// merge adds to the total the groups that are inside their window.
func (k *groupKeeper) merge(from *part, encoded []byte) error {
	batch, err := from.decode(encoded)
	if err != nil {
		return err
	}
	if batch, _ = from.sift(batch, k.keys); from.moves() {
		batch.Columns = slices.Delete(batch.Columns, k.keys, k.keys+1)
	}
	return k.total.merge(batch)
}

// tidy leaves a log with each group of each pane once, and without the panes that have left.
func (k *groupKeeper) tidy(log *paneLog) error {
	keys := k.keys
	if log.moves() {
		keys++
	}
	table := newGroupTable(log.output[:keys], k.calls)
	for _, encoded := range log.batches {
		batch, err := log.decode(encoded)
		if err != nil {
			return err
		}
		inside, ahead := log.sift(batch, k.keys)
		if log.moves() {
			panes, settled := inside.Columns[k.keys].Longs, log.settled()
			for i := range panes {
				panes[i] = max(panes[i], settled)
			}
		}
		if err := table.merge(inside, ahead); err != nil {
			return err
		}
	}
	log.batches, log.sizeBytes = nil, 0
	defer func() { log.tidyBytes = log.sizeBytes }()
	return table.Export(func(a *vector.Arena, batch vector.Batch) error {
		encoded, err := batch.AppendBinary(a, nil)
		log.append(encoded)
		return err
	})
}

func (k *groupKeeper) slide() error {
	if !slices.ContainsFunc(k.logs, func(l *paneLog) bool { return l.merged != l.within }) {
		return nil
	}
	k.total = newGroupTable(k.columns[:k.keys], k.calls)
	for _, log := range k.logs {
		for _, encoded := range log.batches {
			if err := k.merge(log.part, encoded); err != nil {
				return err
			}
		}
		log.merged = log.within
	}
	return nil
}

func (k *groupKeeper) rows(context.Context) (vector.Batch, error) {
	results, err := k.total.Finish()
	if err != nil {
		return vector.Batch{}, err
	}
	a, rows := vector.NewArena(), vector.NewBatchBuilder(k.columns)
	defer a.Release()
	for piece := 0; piece < results.Pieces() && err == nil; piece++ {
		err = results.Read(a, piece, func(a *vector.Arena, batch vector.Batch) error {
			rows.Append(a, batch)
			return nil
		})
	}
	return rows.Batch(), err
}

func (k *groupKeeper) sizeBytes() int64 {
	size := int64(k.total.SizeBytes())
	for _, key := range k.total.keys {
		size += key.Dictionary().SizeBytes()
	}
	for _, log := range k.logs {
		size += log.sizeBytes
	}
	return size
}

// groupTable is a table with dictionaries of its own.
type groupTable struct {
	*group.Table
	keys []*group.Key
}

func newGroupTable(keyTypes []types.Type, calls []*aggregate.Call) *groupTable {
	const sparseBytes = 64 << 10 // there may be thousands of these
	keys := group.NewKeys(keyTypes)
	t := &groupTable{group.NewTable(keys, calls), keys}
	t.SparseBytes = sparseBytes
	return t
}

func (t *groupTable) merge(batches ...vector.Batch) error {
	a := vector.NewArena()
	defer a.Release()
	for _, batch := range batches {
		if batch.Len > 0 {
			if err := t.Merge(a, batch); err != nil {
				return err
			}
		}
	}
	return nil
}
