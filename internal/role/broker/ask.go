package broker

import (
	"context"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/fragment"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/sql"
)

const maxAskedRows = 1_000_000

// Ask runs SQL of the server's own, and returns its rows as boxed values. It takes no turn, and is not recorded.
func (b *Broker) Ask(ctx context.Context, caller Caller, text string) (columns types.Schema, rows [][]any, _ error) {
	options, err := b.sqlOptions(nil, false)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, b.config.Timeout)
	defer cancel()
	err = b.withSnapshot(ctx, caller, func(s *snapshot) (err error) {
		columns, rows, err = (&runner{snapshot: s, options: options}).ask(text)
		return err
	})
	return columns, rows, err
}

// ask runs more SQL on the same snapshot.
func (r *runner) ask(text string) (columns types.Schema, rows [][]any, _ error) {
	parsed, err := sql.Parse(text)
	if err != nil {
		return nil, nil, err
	}
	inner := &runner{snapshot: r.snapshot, options: r.options, text: fragment.Recipe{Language: fragment.SQL, Text: []byte(text)}}
	inner.options.outerLimit, inner.options.unnestMultiValues = plan.NoLimit, true
	node, err := binder.Bind(parsed, r.binding(inner.options))
	if err != nil {
		return nil, nil, err
	}
	err = inner.Run(r.ctx, node, func(a *vector.Arena, batch vector.Batch) error {
		if len(rows)+batch.Len > maxAskedRows {
			return errs.New(errs.ResourceLimit, "the answer has more than %d rows", maxAskedRows)
		}
		batch = batch.Flatten(a)
		for i := range batch.Len {
			row := make([]any, len(batch.Columns))
			for at, column := range batch.Columns {
				if row[at] = column.Value(i); row[at] != nil && column.Type == types.String {
					row[at] = strings.Clone(column.Strings[i])
				}
			}
			rows = append(rows, row)
		}
		return nil
	})
	return resultColumns(sql.NoExplain, node.Columns()), rows, err
}
