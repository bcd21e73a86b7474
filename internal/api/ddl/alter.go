package ddl

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/command"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/role/broker/systables"
	"github.com/ogham-db/ogham/internal/role/coordinator"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

func (c Commands) find(ctx context.Context, who access.Principal, named *sql.Table) (systables.Table, error) {
	name, err := c.storedName(ctx, who, named)
	if err != nil {
		return systables.Table{}, err
	}
	return c.Broker.StoredTable(ctx, who, name)
}

func (c Commands) alter(ctx context.Context, who access.Principal, given *sql.AlterTable) (command.Rows, error) {
	table, err := c.find(ctx, who, given.Table)
	if err != nil {
		return nil, err
	}
	key := metadata.SettingKey{Tenant: who.Tenant, Kind: coordinator.CompactionKind, Name: table.Name}
	if given.Setting == sql.Retention || given.Setting == sql.Replicas {
		if key.Kind = coordinator.RulesKind; table.Name == coordinator.DefaultRules {
			return nil, errs.Invalid("the rules named [%s] are those of all tables; change them through the API", table.Name)
		}
	}
	err = c.Catalog.Edit(ctx, func(e metadata.Edit) (err error) {
		var value json.RawMessage
		if key.Kind == coordinator.RulesKind {
			value, err = rulesOf(e.Before, who.Tenant, table.Name).alter(given)
		} else {
			value, err = changeConfig(e.Before.Setting(key), table.Name, func(c config) error { return c.alter(given, table) })
		}
		if err == nil {
			putIfChanged(e, key, auditOf(who, given), value)
		}
		return errs.At(given.ValueAt.Pos(), err)
	})
	if err != nil {
		return nil, err
	}
	did := "altered the table " + table.Name
	if rows := c.expiredRows(who.Tenant, table); rows > 0 && given.Setting == sql.Retention {
		did += "; " + describeRows(rows) + " will be dropped as too old"
	}
	return command.Did(did), nil
}

func (c Commands) expiredRows(tenant metadata.Tenant, table systables.Table) int64 {
	policy := coordinator.PolicyOf(c.Catalog.Snapshot(), &metadata.Table{Tenant: tenant, Name: table.Name}, c.Catalog.Now().UnixMilli())
	return countRows(slices.DeleteFunc(slices.Concat(table.Segments, table.Live), func(s *metadata.Segment) bool { return !policy.For(s).Drop }))
}
