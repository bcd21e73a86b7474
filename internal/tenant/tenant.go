// Package tenant creates and deletes tenants.
//
// A tenant is a name that is part of every key in the catalog and every path in deep storage, so one that is idle
// costs a few documents, and no goroutine, file or connection.
package tenant

import (
	"context"

	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/metadata"
)

// Overlord is what stops a tenant's work.
type Overlord interface {
	TerminateSupervisor(ctx context.Context, tenant metadata.Tenant, id string) error
	ShutDownTask(ctx context.Context, tenant metadata.Tenant, id string) error
	DropTable(ctx context.Context, tenant metadata.Tenant, name string) (segments int, err error)
}

// Create adds a tenant, which ends access without credentials.
func Create(ctx context.Context, catalog *metadata.Catalog, name metadata.Tenant) error {
	return catalog.Edit(ctx, func(e metadata.Edit) error {
		if err := e.AddTenant(name); err != nil {
			return err
		}
		return identity.Secure(e)
	})
}

// Delete first shuts everyone out of a tenant, and then stops its work and drops its tables, whose files go when
// their grace period ends. After a failure, calling it again does the rest.
func Delete(ctx context.Context, catalog *metadata.Catalog, overlord Overlord, name metadata.Tenant) error {
	if err := catalog.RetireTenant(ctx, name); err != nil {
		return err
	}
	for _, supervisor := range catalog.Snapshot().Supervisors(name) {
		if err := overlord.TerminateSupervisor(ctx, name, supervisor.ID); err != nil {
			return err
		}
	}
	tasks, err := catalog.Tasks(ctx, metadata.TaskFilter{Tenant: name})
	if err != nil {
		return err
	}
	for _, task := range tasks {
		if task.Finished() {
			continue
		}
		if err := overlord.ShutDownTask(ctx, name, task.ID); err != nil {
			return err
		}
	}
	for _, table := range catalog.Snapshot().Tables(name) {
		if _, err := overlord.DropTable(ctx, name, table.Name); err != nil {
			return err
		}
	}
	return catalog.RetireTenant(ctx, name) // for what was written meanwhile
}
