// Package ddl does the statements that drop, alter and show tables. They are another way to write the rules and
// compaction configs that the management API does, and keep nothing of their own.
//
// Each change is one write to the catalog. Those that move rows publish the live ones first, and so cover every push
// that was acknowledged before they began; a push under way counts, whole, as coming either before or after.
package ddl

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/command"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/internal/join"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/role/broker"
	"github.com/ogham-db/ogham/internal/role/coordinator"
	"github.com/ogham-db/ogham/internal/rule"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

// Commands holds what the statements need.
type Commands struct {
	Catalog *metadata.Catalog
	Broker  *broker.Broker
	// Flush publishes a table's live rows, wherever they are.
	Flush func(context.Context, *metadata.Snapshot, *metadata.Table) error
}

// Offer adds the statements to a server's commands.
func (c Commands) Offer(set *command.Set) {
	command.Offer(set, access.Admin, command.Outcome, c.drop)
	command.Offer(set, access.Admin, command.Outcome, c.truncate)
	command.Offer(set, access.Admin, command.Outcome, c.rename)
	command.Offer(set, access.Admin, command.Outcome, c.alter)
	command.Offer(set, access.Read, tableColumns, c.showTables)
	command.Offer(set, access.Read, statementColumns, c.showCreate)
}

// settingKinds lists the kinds of setting that are kept under a table's name.
func settingKinds(table string) []string {
	if table == coordinator.DefaultRules { // those rules are every table's
		return []string{coordinator.CompactionKind}
	}
	return []string{coordinator.RulesKind, coordinator.CompactionKind}
}

func auditOf(who access.Principal, given sql.Command) metadata.Audit {
	return metadata.Audit{Author: who.Name, Identity: who.Name, Comment: text(given)}
}

func text(given sql.Command) string { return sql.Format(&sql.Statement{Command: given}) }

// storedName returns a table's name, unless it is an external table's.
func (c Commands) storedName(ctx context.Context, who access.Principal, named *sql.Table) (string, error) {
	name, err := binder.BindTableName(named)
	if err == nil && who.CanSee(name) && metadata.ExternalTables.Get(c.Catalog.Current(ctx), who.Tenant, name) != nil {
		err = errs.Invalid("[%s] is an external table: DROP EXTERNAL TABLE removes it, and GET /api/v1/external-tables describes it", name)
	}
	return name, err
}

// change publishes a table's live rows, and then edits it. Edit says what it did.
func (c Commands) change(ctx context.Context, who access.Principal, named *sql.Table, edit func(metadata.Edit, *metadata.Table) (string, error)) (command.Rows, error) {
	name, err := c.storedName(ctx, who, named)
	if err != nil {
		return nil, err
	}
	snapshot := c.Catalog.Current(ctx)
	if err := c.Flush(ctx, snapshot, snapshot.Table(who.Tenant, name)); err != nil {
		return nil, err
	}
	var did string
	err = c.Catalog.Edit(ctx, func(e metadata.Edit) (err error) {
		table := e.Before.Table(who.Tenant, name)
		if table == nil || !table.Exists() && len(table.Rejects) == 0 {
			return errs.New(errs.NotFound, "there is no table [%s]", name)
		}
		did, err = edit(e, table)
		return err
	})
	return command.Did(did), err
}

// checkUnfed refuses to take away a table that a supervisor would make again at once.
func checkUnfed(snapshot *metadata.Snapshot, tenant metadata.Tenant, table string) error {
	for _, supervisor := range snapshot.Supervisors(tenant) {
		if supervisor.Table == table {
			return errs.New(errs.Conflict, "the supervisor [%s] feeds the table [%s]; terminate it first", supervisor.ID, table)
		}
	}
	return join.CheckUnfed(snapshot, tenant, table)
}

func (c Commands) drop(ctx context.Context, who access.Principal, given *sql.DropTable) (command.Rows, error) {
	did, err := c.change(ctx, who, given.Table, func(e metadata.Edit, table *metadata.Table) (string, error) {
		e.DropTable(table, auditOf(who, given), settingKinds(table.Name)...)
		return "dropped the table " + table.Name + howToUndo(e, table), checkUnfed(e.Before, table.Tenant, table.Name)
	})
	if given.IfExists && errs.KindOf(err) == errs.NotFound {
		return command.Did(err.Error()), nil
	}
	return did, err
}

func (c Commands) truncate(ctx context.Context, who access.Principal, given *sql.TruncateTable) (command.Rows, error) {
	return c.change(ctx, who, given.Table, func(e metadata.Edit, table *metadata.Table) (string, error) {
		e.Truncate(table)
		return "emptied the table " + table.Name + howToUndo(e, table), nil
	})
}

func howToUndo(e metadata.Edit, table *metadata.Table) string {
	if len(table.Segments) == 0 {
		return ""
	}
	return fmt.Sprintf(", which had %s; to undo that: RESTORE TABLE %s AS OF TIME_PARSE('%s')",
		describeRows(countRows(table.Segments)), sql.QuoteName(table.Name), chrono.FormatISO(e.AtMillis-1))
}

func countRows(segments []*metadata.Segment) (rows int64) {
	for _, s := range segments {
		rows += s.Rows
	}
	return rows
}

func describeRows(count int64) string {
	return humanize.Comma(count) + " " + english.PluralWord(int(count), "row", "")
}

// rename is a clone and a drop. No table's id changes its name, so logs, consumers and running jobs need not know.
func (c Commands) rename(ctx context.Context, who access.Principal, given *sql.RenameTable) (command.Rows, error) {
	name, err := binder.BindTableName(given.To)
	if err != nil {
		return nil, err
	}
	target, err := c.Catalog.EnsureTable(ctx, who.Tenant, name)
	if err != nil {
		return nil, err
	}
	snapshot := c.Catalog.Current(ctx)
	if err := c.Flush(ctx, snapshot, snapshot.TableByID(target.ID)); err != nil {
		return nil, err
	}
	return c.change(ctx, who, given.Table, func(e metadata.Edit, table *metadata.Table) (string, error) {
		for _, either := range []string{table.Name, name} {
			if either == coordinator.DefaultRules || metadata.IsMonitoring(either) {
				return "", errs.Invalid("the name [%s] is the server's own", either)
			}
			if err := checkUnfed(e.Before, who.Tenant, either); err != nil {
				return "", err
			}
		}
		if table.ID == target.ID {
			return "", errs.Invalid("the table already has the name [%s]", name)
		}
		if err := cmp.Or(rule.CheckRename(e.Before, who.Tenant, table.Name, name), identity.CheckRename(e.Before, who.Tenant, table.Name, name)); err != nil {
			return "", err
		}
		if err := e.CloneWhole(table, e.Before.TableByID(target.ID)); err != nil {
			return "", err
		}
		audit := auditOf(who, given)
		e.DropTable(table, audit, settingKinds(table.Name)...)
		return "renamed the table " + table.Name + " to " + name, copySettings(e, audit, table, name)
	})
}

func copySettings(e metadata.Edit, audit metadata.Audit, table *metadata.Table, to string) (err error) {
	for _, kind := range settingKinds(table.Name) {
		value := e.Before.Setting(metadata.SettingKey{Tenant: table.Tenant, Kind: kind, Name: table.Name})
		if kind == coordinator.CompactionKind {
			if value, err = changeConfig(value, to, func(config) error { return nil }); err != nil {
				return err
			}
		}
		putIfChanged(e, metadata.SettingKey{Tenant: table.Tenant, Kind: kind, Name: to}, audit, value)
	}
	return nil
}

// putIfChanged keeps a setting's history free of changes that were none.
func putIfChanged(e metadata.Edit, key metadata.SettingKey, audit metadata.Audit, value json.RawMessage) {
	if string(value) != string(e.Before.Setting(key)) {
		e.PutSetting(key, audit, value)
	}
}
