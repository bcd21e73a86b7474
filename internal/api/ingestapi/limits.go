package ingestapi

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/ogham-db/ogham/internal/quota"
)

// Within holds pushes to their tenants' limits, and returns the API.
func (a *API) Within(quotas *quota.Service) *API {
	a.quotas = quotas
	return a
}

// takeFor is take for a tenant, which beside others may have half of the buffer. Those of its pushes that wait do so
// at its own half, where they are in nobody's way.
func (b buffer) takeFor(ctx context.Context, tenant *quota.Tenant, sizeBytes int64) (release func(), err error) {
	if !tenant.HasCompany() {
		return b.take(ctx, sizeBytes)
	}
	half, known := b.halves.Load(tenant)
	if !known {
		half, _ = b.halves.LoadOrStore(tenant, buffer{free: semaphore.NewWeighted(b.sizeBytes / 2), sizeBytes: b.sizeBytes / 2, patience: b.patience})
	}
	releaseOwn, err := half.(buffer).take(ctx, sizeBytes)
	if err != nil {
		return nil, err
	}
	releaseShared, err := b.take(ctx, sizeBytes)
	if err != nil {
		releaseOwn()
		return nil, err
	}
	return func() { releaseShared(); releaseOwn() }, nil
}
