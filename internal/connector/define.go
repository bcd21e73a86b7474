package connector

import (
	"cmp"
	"context"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/command"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

const (
	defaultTimeoutSeconds = 30
	maxColumns            = 4096
	maxOptionBytes        = 256 << 10
)

// Definer runs the statements that add and remove external tables.
type Definer struct {
	Catalog    *metadata.Catalog
	ScratchDir string
}

// Offer adds the statements to a server's.
func (d Definer) Offer(set *command.Set) {
	command.Offer(set, access.Admin, command.Outcome, d.create)
	command.Offer(set, access.Admin, command.Outcome, d.drop)
}

func (d Definer) create(ctx context.Context, who access.Principal, statement *sql.CreateExternalTable) (command.Rows, error) {
	if err := who.CheckReadsNetwork(); err != nil {
		return nil, err
	}
	parameters := map[string][]string{}
	for name, kind := range connectors {
		if kind.parameters != nil {
			parameters[name] = kind.parameters
		}
	}
	given, err := binder.BindExternalTable(statement, parameters)
	if err != nil {
		return nil, err
	}
	if err := spec.CheckName("table name", given.Name); err != nil {
		return nil, err
	}
	if metadata.IsMonitoring(given.Name) {
		return nil, errs.Invalid("[%s] is the name of a monitoring table", given.Name)
	}
	table := &metadata.ExternalTable{
		Tenant: who.Tenant, Name: given.Name, Connector: given.Connector, Options: given.Options, Columns: given.Columns,
		TimeoutSeconds: cmp.Or(given.TimeoutSeconds, defaultTimeoutSeconds), CreatedBy: who.Name,
	}
	if err := d.describe(ctx, who, table); err != nil {
		return nil, err
	}
	return command.Did("created the external table " + table.Name), d.Catalog.Edit(ctx, func(e metadata.Edit) error {
		if !statement.OrReplace && metadata.ExternalTables.Get(e.Before, who.Tenant, table.Name) != nil {
			return errs.Invalid("the external table [%s] exists already; CREATE OR REPLACE defines it anew", table.Name)
		}
		table.CreatedMillis = e.AtMillis
		return metadata.ExternalTables.Put(e, who.Tenant, table.Name, table)
	})
}

// describe completes a definition from its source.
func (d Definer) describe(ctx context.Context, who access.Principal, table *metadata.ExternalTable) error {
	if len(table.Options) > maxOptionBytes {
		return errs.New(errs.ResourceLimit, "the arguments of an external table may take %d KB at most", maxOptionBytes>>10)
	}
	from, err := connectors[table.Connector].open(table.Options, d.ScratchDir)
	if err == nil {
		err = who.CheckReach(from.reach())
	}
	if err != nil {
		return err
	}
	return watch(ctx, table, func(ctx context.Context, _ *watchdog) error {
		found, err := from.describe(ctx, table.Columns)
		switch {
		case err != nil:
			return err
		case len(found.columns) == 0:
			return errs.Invalid("it shows no columns; declare them, as in CREATE EXTERNAL TABLE t (name VARCHAR, total BIGINT)")
		case len(found.columns) > maxColumns:
			return errs.New(errs.ResourceLimit, "it has more than %d columns; declare those that are wanted", maxColumns)
		}
		table.Location, table.Columns, table.EstimatedRows, table.Selective = found.location, found.columns, found.estimatedRows, found.selective
		return nil
	})
}

func (d Definer) drop(ctx context.Context, who access.Principal, statement *sql.DropExternalTable) (command.Rows, error) {
	name, err := binder.BindTableName(statement.Table)
	if err = cmp.Or(who.CheckReadsNetwork(), err); err != nil {
		return nil, err
	}
	did := "dropped the external table " + name
	err = d.Catalog.Edit(ctx, func(e metadata.Edit) error {
		if metadata.ExternalTables.Get(e.Before, who.Tenant, name) != nil {
			return metadata.ExternalTables.Put(e, who.Tenant, name, nil)
		}
		if did = "there is no external table " + name; statement.IfExists {
			return nil
		}
		return errs.Invalid("there is no external table [%s]%s", name, errs.Suggest(name, metadata.ExternalTables.Names(e.Before, who.Tenant)))
	})
	return command.Did(did), err
}
