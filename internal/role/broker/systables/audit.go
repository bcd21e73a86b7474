package systables

import (
	"context"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

func init() {
	schema := append(types.Schema{{Name: types.TimeColumn, Type: types.Timestamp}}, columns("identity client action detail outcome")...)
	definitions = append(definitions, definition{plan.SystemSchema, "audit", schema, (*Source).listAudit})
}

func (s *Source) listAudit(ctx context.Context, add addRow) error {
	if err := s.Caller.CheckAccess(access.Admin); err != nil {
		return err
	}
	list := func(e metadata.AuditEntry) {
		add(e.AtMillis, e.Identity, orNull(e.Client), e.Action, orNull(e.Detail), e.Outcome)
	}
	if err := s.Catalog.EachAuditEntry(ctx, s.Tenant, list); err != nil || s.Tenant != metadata.DefaultTenant || !s.Caller.Holds(access.Operator) {
		return err
	}
	return s.Catalog.EachAuditEntry(ctx, metadata.ClusterTrail, list)
}
