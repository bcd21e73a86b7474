package table

import (
	"context"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/command"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

// Creator does CREATE TABLE.
type Creator struct {
	Catalog *metadata.Catalog
	// Flush publishes a table's live rows, wherever they are.
	Flush func(context.Context, *metadata.Snapshot, *metadata.Table) error
}

// Offer adds the statement to a server's commands.
func (c Creator) Offer(set *command.Set) {
	command.Offer(set, access.Write, command.Outcome, c.create)
}

func (c Creator) create(ctx context.Context, who access.Principal, given *sql.CreateTable) (command.Rows, error) {
	name, columns, err := binder.BindColumns(given)
	if err != nil {
		return nil, err
	}
	if err := who.CheckWrite(name); err != nil {
		return nil, err
	}
	if metadata.IsMonitoring(name) {
		return nil, errs.Invalid("the table [%s] is the server's own", name)
	}
	definition := spec.Definition{Columns: columns, Key: given.Key, Version: given.Version}
	if err := definition.Check(); err != nil {
		return nil, err
	}
	table, err := c.Catalog.EnsureTable(ctx, who.Tenant, name)
	if err != nil {
		return nil, err
	}
	if snapshot := c.Catalog.Current(ctx); !snapshot.TableByID(table.ID).Exists() {
		if err := c.Flush(ctx, snapshot, snapshot.TableByID(table.ID)); err != nil {
			return nil, err
		}
	}
	switch err := c.Catalog.Define(ctx, table.ID, definition); {
	case err == nil:
		return command.Did("created the table " + name), nil
	case given.IfNotExists && errs.KindOf(err) == errs.Conflict:
		return command.Did("the table " + name + " already exists"), nil
	default:
		return nil, err
	}
}
