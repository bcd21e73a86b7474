package metadata

import (
	"bytes"
	"context"
	"encoding/json"
	"iter"
	"maps"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

// Limits on lookups, which every server holds in memory.
const (
	MaxLookupBytes     = 64 << 20
	MaxAllLookupsBytes = 256 << 20
)

// Lookup is a named map from text to text.
type Lookup struct {
	Name      string            `json:"name"`
	Tier      string            `json:"tier"` // where Druid's API lists it; every server sees it
	Version   string            `json:"version"`
	Entries   map[string]string `json:"entries"`
	Injective bool              `json:"injective"`

	// For one whose entries are the last good copy of a source.
	Factory      json.RawMessage `json:"factory,omitempty"` // as submitted, passwords included: show it through PublicJSON
	Mark         string          `json:"mark,omitempty"`    // the source's state when it was read
	LoadedMillis int64           `json:"loaded,omitempty"`  // when that was
	Problem      string          `json:"problem,omitempty"` // why the source cannot be read now
}

// EntryBytes estimates the memory that an entry of a lookup takes.
func EntryBytes(key, value string) int64 {
	const overheadBytes = 48
	return int64(len(key) + len(value) + overheadBytes)
}

// SizeBytes estimates the memory that the entries take.
func (l *Lookup) SizeBytes() (size int64) {
	for key, value := range l.Entries {
		size += EntryBytes(key, value)
	}
	return size
}

// sameDefinition ignores what refreshing changes.
func (l *Lookup) sameDefinition(other *Lookup) bool {
	mine, _ := json.Marshal(l.Factory) // as the catalog spells it; it was parsed when submitted
	theirs, _ := json.Marshal(other.Factory)
	return l.Version == other.Version && bytes.Equal(mine, theirs) && (l.Factory != nil || maps.Equal(l.Entries, other.Entries))
}

// AllLookups lists the lookups of all tenants, in no order.
func (s *Snapshot) AllLookups() iter.Seq2[Tenant, *Lookup] {
	return storedLookups.All(s)
}

var storedLookups = NewKind[Lookup]("lookup", 0)

// Lookup returns the named lookup, or nil.
func (s *Snapshot) Lookup(tenant Tenant, lookup string) *Lookup {
	return storedLookups.Get(s, tenant, lookup)
}

// Lookups lists a tenant's lookups by name.
func (s *Snapshot) Lookups(tenant Tenant) []*Lookup { return storedLookups.List(s, tenant) }

// PutLookups adds or replaces lookups, all or none. As in Druid, a changed lookup needs a version that sorts later.
func (c *Catalog) PutLookups(ctx context.Context, tenant Tenant, lookups ...*Lookup) error {
	return c.write(ctx, func(w *writing) error {
		for _, lookup := range lookups {
			if err := spec.CheckName("lookup name", lookup.Name); err != nil {
				return err
			}
			if old := w.before.Lookup(tenant, lookup.Name); old != nil {
				if old.Tier != lookup.Tier {
					return errs.New(errs.Conflict, "the lookup [%s] is already in the tier [%s], and all servers see it", old.Name, old.Tier)
				}
				if lookup.Version <= old.Version && !lookup.sameDefinition(old) {
					return errs.Invalid("the lookup [%s] needs a version that sorts after [%s]", old.Name, old.Version)
				}
			}
		}
		return w.putLookups(tenant, lookups...)
	})
}

// RefreshLookup stores what a lookup's source now gives. It fails if the lookup has been replaced or removed.
func (c *Catalog) RefreshLookup(ctx context.Context, epoch Epoch, tenant Tenant, lookup *Lookup) error {
	return c.writeAsLeader(ctx, epoch, func(w *writing) error {
		if old := w.before.Lookup(tenant, lookup.Name); old == nil || !lookup.sameDefinition(old) {
			return errs.New(errs.Conflict, "the lookup [%s] was replaced while its source was being read", lookup.Name)
		}
		return w.putLookups(tenant, lookup)
	})
}

func (w *writing) putLookups(tenant Tenant, lookups ...*Lookup) error {
	after := map[name]*Lookup{}
	for owner, lookup := range w.before.AllLookups() {
		after[name{owner, lookup.Name}] = lookup
	}
	for _, lookup := range lookups {
		after[name{tenant, lookup.Name}] = lookup
	}
	var totalBytes int64
	for _, lookup := range after {
		totalBytes += lookup.SizeBytes()
	}
	if totalBytes > MaxAllLookupsBytes {
		return errs.New(errs.ResourceLimit, "all lookups together would take more than %d MB: load the largest as a table, and join that", MaxAllLookupsBytes>>20)
	}
	for _, lookup := range lookups {
		storedLookups.put(w, tenant, lookup.Name, lookup)
	}
	return nil
}

// DeleteLookup removes a lookup.
func (c *Catalog) DeleteLookup(ctx context.Context, tenant Tenant, lookup string) error {
	return c.write(ctx, func(w *writing) error {
		storedLookups.put(w, tenant, lookup, nil)
		return nil
	})
}

// LoadStamp changes whenever one of the lookups is refreshed, which leaves its Version alone.
func LoadStamp(lookups []*Lookup) (stamp uint64) {
	for _, lookup := range lookups {
		stamp += uint64(lookup.LoadedMillis)
	}
	return stamp
}

// EntriesByName returns lookups as expressions take them.
func EntriesByName(lookups []*Lookup) map[string]map[string]string {
	entries := make(map[string]map[string]string, len(lookups))
	for _, lookup := range lookups {
		entries[lookup.Name] = lookup.Entries
	}
	return entries
}
