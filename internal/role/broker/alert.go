package broker

import (
	"context"

	"github.com/ogham-db/ogham/internal/alert"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// AnswerAlert is an alert.Broker. It reads no EXTERN, whose credentials would stand in an alert's text.
func (b *Broker) AnswerAlert(ctx context.Context, q alert.Question) (alert.Answer, error) {
	owner, err := identity.Rights(b.config.Catalog.Snapshot(), q.Owner)
	if err != nil {
		return alert.Answer{}, err
	}
	owner.ReadsNetwork, owner.ReadsExternal = false, false
	prepared, err := b.Prepare(ctx, Request{Caller: owner, SQL: q.SQL, Context: map[string]any{"dialect": q.Dialect}})
	if err != nil {
		return alert.Answer{}, err
	}
	defer prepared.Close()
	answer := alert.Answer{Columns: prepared.Columns}
	err = prepared.Run(func(_ *vector.Arena, batch vector.Batch) error {
		if len(answer.Rows)+batch.Len >= alert.MaxRows {
			return errs.New(errs.ResourceLimit, "an alert must have fewer than %d facets; keep those that matter with a filter or a LIMIT", alert.MaxRows)
		}
		for i := range batch.Len {
			row := make([]*string, len(batch.Columns))
			for c, column := range batch.Columns {
				if value := column.Value(i); value != nil {
					row[c] = new(alert.Shorten(textOf(value, answer.Columns[c].Type)))
				}
			}
			answer.Rows = append(answer.Rows, row)
		}
		return nil
	})
	return answer, err
}

func textOf(value any, t types.Type) string {
	if millis, isLong := value.(int64); isLong && t.IsTime() {
		return chrono.FormatISO(millis)
	}
	if text, isScalar := types.ToString(value); isScalar {
		return text
	}
	return string(types.AppendJSON(nil, value))
}
