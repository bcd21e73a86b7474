package broker

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/role/broker/systables"
)

// StoredTables describes, by name, the tables that the caller may query.
func (b *Broker) StoredTables(ctx context.Context, caller Caller) (tables []systables.Table, err error) {
	err = b.withSnapshot(ctx, caller, func(s *snapshot) (err error) {
		tables, err = s.allTables()
		return err
	})
	return tables, err
}

// StoredTable describes one table, or fails with errs.NotFound.
func (b *Broker) StoredTable(ctx context.Context, caller Caller, name string) (described systables.Table, err error) {
	if _, err := caller.RowFilter(name); err != nil {
		return described, err
	}
	err = b.withSnapshot(ctx, caller, func(s *snapshot) error {
		table, err := s.stored(name)
		if err != nil {
			return err
		}
		if !table.exists() {
			others := slices.DeleteFunc(s.TableNames(plan.DataSchema), func(other string) bool { return other == name })
			return errs.New(errs.NotFound, "there is no table [%s]%s", name, errs.Suggest(name, others))
		}
		described = systables.Table{Name: name, Schema: table.Schema, Segments: table.segments, Live: s.describeLive(table)}
		return nil
	})
	return described, err
}
