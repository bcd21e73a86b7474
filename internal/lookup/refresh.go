package lookup

import (
	"bytes"
	"context"
	"log/slog"
	"maps"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/ogham-db/ogham/internal/crew"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

const (
	// maxLoads are under way at once, each of which may hold a whole new copy.
	maxLoads    = 4
	minPause    = 100 * time.Millisecond
	retryPeriod = 30 * time.Second
	// commitBytesPerSecond spaces out a lookup's changes, since each is written, and read by every server, whole.
	commitBytesPerSecond = 2 << 20
)

// Refresher keeps lookups up to date with their sources.
type Refresher struct {
	Catalog *metadata.Catalog
	Log     *slog.Logger
}

type lookupKey struct {
	tenant metadata.Tenant
	name   string
}

// Run refreshes all lookups, for a leader, until ctx ends.
func (r Refresher) Run(ctx context.Context, epoch metadata.Epoch) {
	loads := semaphore.NewWeighted(maxLoads)
	followers := crew.Crew[lookupKey, *metadata.Lookup]{
		Wanted: sourced, Replaces: redefines,
		Work: func(ctx context.Context, key lookupKey, definition *metadata.Lookup) {
			r.follow(ctx, epoch, key, definition, loads)
		},
	}
	followers.Run(ctx, r.Catalog)
}

// sourced returns the lookups that have a source, without their entries, which would be kept alive.
func sourced(snapshot *metadata.Snapshot) map[lookupKey]*metadata.Lookup {
	definitions := map[lookupKey]*metadata.Lookup{}
	for tenant, lookup := range snapshot.AllLookups() {
		if lookup.Factory != nil {
			definitions[lookupKey{tenant, lookup.Name}] = &metadata.Lookup{Version: lookup.Version, Factory: lookup.Factory}
		}
	}
	return definitions
}

func redefines(now, before *metadata.Lookup) bool {
	return now.Version != before.Version || !bytes.Equal(now.Factory, before.Factory)
}

// follow reads one version of a lookup whenever it is due.
func (r Refresher) follow(ctx context.Context, epoch metadata.Epoch, key lookupKey, definition *metadata.Lookup, loads *semaphore.Weighted) {
	var source loader
	var period time.Duration
	defer func() {
		if source != nil {
			source.close()
		}
	}()
	for first := true; ctx.Err() == nil; first = false {
		var err error
		if source == nil {
			if source, period, err = openLoader(definition); err == nil && period == 0 {
				return
			}
		}
		current, pause := r.Catalog.Snapshot().Lookup(key.tenant, key.name), period
		switch {
		case current == nil || redefines(current, definition):
			pause = minPause // Run is about to end this
		case err != nil:
			pause = retryPeriod
			r.commit(ctx, epoch, key.tenant, current, contents{}, err)
		case first && current.Problem == "":
			pause = time.Until(time.UnixMilli(current.LoadedMillis).Add(period))
		case loads.Acquire(ctx, 1) == nil:
			loaded, err := loadOnce(ctx, source, contents{current.Entries, current.Mark})
			rest, good := r.commit(ctx, epoch, key.tenant, current, loaded, err)
			if loads.Release(1); !good {
				pause = min(pause, retryPeriod)
			}
			pause = max(pause, rest)
		}
		wait.For(ctx, max(pause, minPause))
	}
}

func openLoader(definition *metadata.Lookup) (loader, time.Duration, error) {
	factory, err := parseFactory(definition.Factory)
	if err != nil {
		return nil, 0, err
	}
	source, period, err := factory.open()
	if err != nil {
		return nil, 0, err
	}
	return source, period, nil
}

// commit records what a reading gave, if that is news. It returns how long to leave the catalog in peace, and
// whether the lookup is up to date.
func (r Refresher) commit(ctx context.Context, epoch metadata.Epoch, tenant metadata.Tenant, current *metadata.Lookup, loaded contents, err error) (time.Duration, bool) {
	rest := func(l *metadata.Lookup) time.Duration {
		return time.Duration(l.SizeBytes()) * time.Second / commitBytesPerSecond
	}
	next := *current
	if err == nil {
		if current.Problem == "" && loaded.mark == current.Mark && (loaded.mark != "" || maps.Equal(loaded.entries, current.Entries)) {
			return 0, true
		}
		next.Entries, next.Mark, next.Problem, next.LoadedMillis = loaded.entries, loaded.mark, "", time.Now().UnixMilli()
		if err = r.Catalog.RefreshLookup(ctx, epoch, tenant, &next); err == nil {
			return rest(&next), true
		}
	}
	if ctx.Err() != nil || current.Problem == err.Error() {
		return 0, false
	}
	r.Log.Warn("cannot refresh a lookup, so its last good copy serves", "lookup", current.Name, "error", err)
	next = *current
	next.Problem = err.Error()
	if err := r.Catalog.RefreshLookup(ctx, epoch, tenant, &next); err != nil {
		r.Log.Warn("cannot record a lookup's problem", "lookup", current.Name, "error", err)
	}
	return rest(current), false
}
