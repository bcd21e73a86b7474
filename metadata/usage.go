package metadata

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

// StoredBytes names the one measure of usage that is a level, of which a period keeps the highest. Others add up.
const StoredBytes = "stored_bytes"

// UsageKey is one measure of what a tenant used in a period.
type UsageKey struct {
	Tenant                    Tenant
	StartMillis, PeriodMillis int64
	Measure                   string
}

// Usage is amounts that tenants have used.
type Usage map[UsageKey]int64

// Add takes in an amount.
func (u Usage) Add(key UsageKey, amount int64) {
	if key.Measure == StoredBytes {
		u[key] = max(u[key], amount)
	} else {
		u[key] += amount
	}
}

// Compare orders keys by time, and then by tenant.
func (k UsageKey) Compare(o UsageKey) int {
	return cmp.Or(cmp.Compare(k.StartMillis, o.StartMillis), cmp.Compare(k.Tenant, o.Tenant),
		cmp.Compare(k.PeriodMillis, o.PeriodMillis), cmp.Compare(k.Measure, o.Measure))
}

const addingUsage = ` ON CONFLICT (tenant, start_millis, period_millis, measure) DO UPDATE SET amount = CASE
	WHEN excluded.measure <> '` + StoredBytes + `' THEN tenant_usage.amount + excluded.amount
	WHEN excluded.amount > tenant_usage.amount THEN excluded.amount ELSE tenant_usage.amount END`

// AddUsage adds to what the catalog has.
func (c *Catalog) AddUsage(ctx context.Context, usage Usage) error {
	return c.writeAside(ctx, func(s *statements) {
		for _, k := range slices.SortedFunc(maps.Keys(usage), UsageKey.Compare) { // in one order, or servers could deadlock
			s.exec(`INSERT INTO tenant_usage VALUES ($1, $2, $3, $4, $5)`+addingUsage, k.Tenant, k.StartMillis, k.PeriodMillis, k.Measure, usage[k])
		}
	})
}

// CondenseUsage merges older usage into hours and then days, and forgets the oldest.
func (c *Catalog) CondenseUsage(ctx context.Context) error {
	const minutesKept, hoursKept, daysKept = 3 * time.Hour, 7 * 24 * time.Hour, 400 * 24 * time.Hour
	return c.writeAside(ctx, func(s *statements) {
		merge := func(after, period time.Duration) {
			const older = ` FROM tenant_usage WHERE period_millis < $1 AND start_millis < $2`
			periodMillis, beforeMillis := period.Milliseconds(), c.now().Add(-after).Truncate(period).UnixMilli()
			s.exec(fmt.Sprintf(`INSERT INTO tenant_usage SELECT tenant, start_millis / %[1]d * %[1]d, %[1]d, measure,
				CASE WHEN measure = '%[2]s' THEN MAX(amount) ELSE SUM(amount) END`, periodMillis, StoredBytes)+older+` GROUP BY 1, 2, 4`+addingUsage,
				periodMillis, beforeMillis)
			s.exec(`DELETE`+older, periodMillis, beforeMillis)
		}
		merge(minutesKept, time.Hour)
		merge(hoursKept, 24*time.Hour)
		s.exec(`DELETE FROM tenant_usage WHERE start_millis < $1`, c.now().Add(-daysKept).UnixMilli())
	})
}

// Usage returns what a tenant has used or, given none, what all have.
func (c *Catalog) Usage(ctx context.Context, tenant Tenant) (Usage, error) {
	var (
		k      UsageKey
		amount int64
		args   []any
	)
	query, usage, s := `SELECT tenant, start_millis, period_millis, measure, amount FROM tenant_usage`, Usage{}, c.read(ctx)
	if tenant != "" {
		query, args = query+` WHERE tenant = $1`, []any{tenant}
	}
	s.each(query, args, func() { usage[k] = amount }, &k.Tenant, &k.StartMillis, &k.PeriodMillis, &k.Measure, &amount)
	return usage, s.err
}

// writeAside changes what no snapshot holds, and so takes no number and wakes no server.
func (c *Catalog) writeAside(ctx context.Context, change func(*statements)) error {
	tx, err := c.db.BeginTx(ctx, nil)
	if err != nil {
		return unavailable(err)
	}
	defer rollBack(tx)
	s := &statements{ctx: ctx, on: tx}
	if change(s); s.err != nil {
		return s.err
	}
	return unavailable(tx.Commit())
}

// IsShared reports whether there is a tenant besides the default one.
func (s *Snapshot) IsShared() bool {
	for name, info := range tenants.All(s) {
		if name != DefaultTenant && info.DeletedMillis == 0 {
			return true
		}
	}
	return false
}

// SizeBytes returns the size of the files that hold the table's rows and rejects now.
func (t *Table) SizeBytes() (total int64) {
	for _, segments := range [][]*Segment{t.Segments, t.Rejects} {
		for _, s := range segments {
			total += s.SizeBytes
		}
	}
	return total
}
