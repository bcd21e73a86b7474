package quota

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// Limit names something that a tenant may have only so much of.
type Limit string

// The limits. docs/tenant-limits.md says what each means.
const (
	Weight                Limit = "weight"
	QueriesPerSecond      Limit = "queriesPerSecond"
	ConcurrentQueries     Limit = "concurrentQueries"
	WaitingQueries        Limit = "waitingQueries"
	StandingQueries       Limit = "standingQueries"
	QueryMemoryBytes      Limit = "queryMemoryBytes"
	ScannedBytesPerQuery  Limit = "scannedBytesPerQuery"
	ScannedBytesPerHour   Limit = "scannedBytesPerHour"
	IngestEventsPerSecond Limit = "ingestEventsPerSecond"
	IngestBytesPerSecond  Limit = "ingestBytesPerSecond"
	StoredBytes           Limit = "storedBytes"
	// Lane, followed by a lane's name, limits the queries in that lane.
	Lane Limit = "lane:"
)

var allLimits = []Limit{
	Weight, QueriesPerSecond, ConcurrentQueries, WaitingQueries, StandingQueries, QueryMemoryBytes,
	ScannedBytesPerQuery, ScannedBytesPerHour, IngestEventsPerSecond, IngestBytesPerSecond, StoredBytes,
}

const (
	// None lifts a limit that the defaults would set.
	None = -1

	maxWeight = 1000
	maxAmount = 1 << 53 // which JSON keeps exact everywhere
	maxLanes  = 100
	maxName   = 255
)

// Limits is amounts by name. One that is absent does not apply.
type Limits map[Limit]int64

var (
	documents = metadata.NewKind[Limits]("limits", 0)
	// builtIn lies beneath the defaults.
	builtIn = Limits{Weight: 1, ConcurrentQueries: 32, WaitingQueries: 256}
)

// Defaults stands for a tenant whose limits all others inherit, but for the default tenant.
const Defaults metadata.Tenant = "_defaults"

func placeOf(tenant metadata.Tenant) (metadata.Tenant, string) {
	if tenant == Defaults {
		return metadata.DefaultTenant, "defaults"
	}
	return tenant, "own"
}

// Given returns a copy of the limits that were set for a tenant.
func Given(s *metadata.Snapshot, tenant metadata.Tenant) Limits {
	given := Limits{}
	holder, name := placeOf(tenant)
	if found := documents.Get(s, holder, name); found != nil {
		maps.Copy(given, *found)
	}
	return given
}

// Effective returns the limits that apply to a tenant.
func Effective(s *metadata.Snapshot, tenant metadata.Tenant) Limits {
	limits := Limits{Weight: 1}
	if tenant != metadata.DefaultTenant {
		maps.Copy(limits, builtIn)
		maps.Copy(limits, Given(s, Defaults))
	}
	maps.Copy(limits, Given(s, tenant))
	maps.DeleteFunc(limits, func(_ Limit, amount int64) bool { return amount == None })
	return limits
}

// Change sets some of a tenant's limits, and forgets those that are nil.
func Change(ctx context.Context, catalog *metadata.Catalog, tenant metadata.Tenant, changes map[Limit]*int64) error {
	return catalog.Edit(ctx, func(e metadata.Edit) error {
		holder, name := placeOf(tenant)
		if e.Before.Tenant(holder) == nil {
			return metadata.NoSuchTenant(tenant)
		}
		limits := Given(e.Before, tenant)
		for limit, amount := range changes {
			if err := check(limit, amount); err != nil {
				return err
			}
			if delete(limits, limit); amount != nil {
				limits[limit] = *amount
			}
		}
		if len(limits) > len(allLimits)+maxLanes {
			return errs.New(errs.ResourceLimit, "a tenant can have about %d lanes at most", maxLanes)
		}
		return documents.Put(e, holder, name, &limits)
	})
}

func check(limit Limit, amount *int64) error {
	isLane := strings.HasPrefix(string(limit), string(Lane)) && limit != Lane && len(limit) <= maxName
	switch {
	case !isLane && !slices.Contains(allLimits, limit):
		return errs.Invalid("there is no limit [%.80s]; there are %v and %sNAME", limit, allLimits, Lane)
	case amount == nil:
	case limit == Weight && (*amount < 1 || *amount > maxWeight):
		return errs.Invalid("the weight must be from 1 to %d, not %d", maxWeight, *amount)
	case *amount < None || *amount > maxAmount:
		return errs.Invalid("the limit [%s] must be from 0 to %d, or %d for none, not %d", limit, maxAmount, None, *amount)
	}
	return nil
}

// Stored returns how many bytes count towards a tenant's limit. The server's own records of it do not.
func Stored(s *metadata.Snapshot, tenant metadata.Tenant) (sizeBytes int64) {
	for _, table := range s.Tables(tenant) {
		if !metadata.IsMonitoring(table.Name) {
			sizeBytes += table.SizeBytes()
		}
	}
	return sizeBytes
}
