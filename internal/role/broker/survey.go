package broker

import (
	"context"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

// Survey returns a table's columns, and the one row of some SQL in which %s stands for the table's name.
// It is part of a statement that has its turn already, and takes no other.
func (b *Broker) Survey(ctx context.Context, caller Caller, name, format string) (columns types.Schema, row []any, _ error) {
	options, err := b.sqlOptions(nil, false)
	if err != nil {
		return nil, nil, err
	}
	err = b.withSnapshot(ctx, caller, func(s *snapshot) error {
		table, err := s.Table(plan.DataSchema, name)
		switch {
		case err != nil:
			return err
		case table == nil:
			return errs.New(errs.NotFound, "there is no table [%s]%s", name, errs.Suggest(name, s.TableNames(plan.DataSchema)))
		}
		columns = table.Schema
		row, err = (&runner{snapshot: s, options: options}).askRow(format, name)
		return err
	})
	return columns, row, err
}
