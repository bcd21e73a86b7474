package metadata

import "context"

// maxAuditEntries is how many of each tenant's newest entries are kept.
const maxAuditEntries = 100_000

// ClusterTrail stands for a tenant in the audit trail of changes to the whole cluster. No tenant can have its name.
const ClusterTrail Tenant = "_cluster"

// AuditEntry records an attempt at an administrative change. It holds no secret.
type AuditEntry struct {
	AtMillis int64
	Identity string
	Client   string
	Action   string
	Detail   string
	Outcome  string
}

// AddAuditEntry appends to a tenant's audit trail, which no snapshot holds.
func (c *Catalog) AddAuditEntry(ctx context.Context, tenant Tenant, e AuditEntry) error {
	return c.write(ctx, func(w *writing) error {
		var last int64
		w.row(`SELECT COALESCE(MAX(number), 0) FROM audit WHERE tenant = $1`, []any{tenant}, &last)
		w.exec(`INSERT INTO audit VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`, tenant, last+1, w.atMillis, e.Identity, e.Client, e.Action, e.Detail, e.Outcome)
		w.exec(`DELETE FROM audit WHERE tenant = $1 AND number <= $2`, tenant, last+1-maxAuditEntries)
		return nil
	})
}

// EachAuditEntry visits a tenant's audit trail, oldest first.
func (c *Catalog) EachAuditEntry(ctx context.Context, tenant Tenant, visit func(AuditEntry)) error {
	var e AuditEntry
	s := c.read(ctx)
	s.each(`SELECT at_millis, identity, client, action, detail, outcome FROM audit WHERE tenant = $1 ORDER BY number`, []any{tenant},
		func() { visit(e) }, &e.AtMillis, &e.Identity, &e.Client, &e.Action, &e.Detail, &e.Outcome)
	return s.err
}
