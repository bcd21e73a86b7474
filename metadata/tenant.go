package metadata

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
)

const (
	maxTenants = 100_000
	// tenantDocument is the name under which each tenant keeps its own description.
	tenantDocument = "self"
)

var (
	tenants = NewKind[TenantInfo]("tenant", 0)
	// A tenant's name is a folder in deep storage, on any file system. The server's own folders start with an underscore.
	tenantName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`)

	defaultTenantInfo = &TenantInfo{Name: DefaultTenant}
)

// TenantInfo describes a tenant.
type TenantInfo struct {
	Name          Tenant `json:"name"`
	CreatedMillis int64  `json:"createdMillis"`
	// DeletedMillis is zero while it exists. The name is never used again, so nobody inherits what is left of it.
	DeletedMillis int64 `json:"deletedMillis,omitempty"`
}

// Tenant returns a tenant, or nil if there is none. The default tenant always exists.
func (s *Snapshot) Tenant(name Tenant) *TenantInfo {
	switch found := tenants.Get(s, name, tenantDocument); {
	case found == nil && name == DefaultTenant:
		return defaultTenantInfo
	case found == nil || found.DeletedMillis != 0:
		return nil
	default:
		return found
	}
}

// Tenants lists the tenants by name.
func (s *Snapshot) Tenants() []*TenantInfo {
	all := []*TenantInfo{s.Tenant(DefaultTenant)}
	for name, info := range tenants.All(s) {
		if name != DefaultTenant && info.DeletedMillis == 0 {
			all = append(all, info)
		}
	}
	slices.SortFunc(all, func(a, b *TenantInfo) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// NoSuchTenant is the error for a tenant that does not exist.
func NoSuchTenant(name Tenant) error { return errs.New(errs.NotFound, "there is no tenant [%s]", name) }

// AddTenant creates a tenant.
func (e Edit) AddTenant(name Tenant) error {
	switch {
	case !tenantName.MatchString(string(name)):
		return errs.Invalid("a tenant's name has up to 63 lower-case letters, digits, hyphens and underscores, and starts with a letter or digit, unlike [%s]", name)
	case e.Before.Tenant(name) != nil:
		return errs.New(errs.Conflict, "the tenant [%s] already exists", name)
	case tenants.Get(e.Before, name, tenantDocument) != nil:
		return errs.New(errs.Conflict, "a tenant named [%s] was deleted, and names are not used again", name)
	case len(tenants.shelf(e.Before)) >= maxTenants:
		return errs.New(errs.ResourceLimit, "there can be at most %d tenants, deleted ones included", maxTenants)
	}
	return tenants.Put(e, name, tenantDocument, &TenantInfo{Name: name, CreatedMillis: e.AtMillis})
}

// RetireTenant ends a tenant, and forgets its documents, dashboards and histories. It leaves its supervisors, tasks
// and tables to the overlord, which must stop them in order. It may be called again.
func (c *Catalog) RetireTenant(ctx context.Context, name Tenant) error {
	return c.write(ctx, func(w *writing) error {
		known := tenants.Get(w.before, name, tenantDocument)
		switch {
		case name == DefaultTenant:
			return errs.Invalid("the default tenant cannot be deleted")
		case known == nil:
			return NoSuchTenant(name)
		}
		tenants.put(w, name, tenantDocument, &TenantInfo{Name: name, CreatedMillis: known.CreatedMillis, DeletedMillis: cmp.Or(known.DeletedMillis, w.atMillis)})
		w.exec(`UPDATE documents SET body = 'null', changed = $1 WHERE tenant = $2 AND kind NOT IN ($3, $4, $5) AND body <> 'null'`,
			w.sequence, name, tenants.name, supervisors.name, assignments.name)
		for _, table := range []string{"dashboards", "setting_changes", "supervisor_history", "incidents", "notices"} {
			w.exec(`DELETE FROM `+table+` WHERE tenant = $1`, name)
		}
		return nil
	})
}
