package systables

import (
	"context"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/quota"
	"github.com/ogham-db/ogham/metadata"
)

func init() {
	definitions = append(definitions, definition{plan.SystemSchema, "usage", quota.UsageSchema(), (*Source).listUsage})
}

func (s *Source) listUsage(ctx context.Context, add addRow) error {
	if err := s.Caller.CheckAccess(access.Admin); err != nil {
		return err
	}
	if s.Tenant == metadata.DefaultTenant && s.Caller.Holds(access.Operator) {
		return s.Quotas.EachUsage(ctx, "", add)
	}
	return s.Quotas.EachUsage(ctx, s.Tenant, add)
}
