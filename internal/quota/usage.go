package quota

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

// The measures of usage. The catalog keeps their names.
const (
	queries         = "queries"
	processorMicros = "processor_micros"
	scannedBytes    = "scanned_bytes"
	ingestedEvents  = "ingested_events"
	ingestedBytes   = "ingested_bytes"
)

const (
	flushInterval = 10 * time.Second
	flushTimeout  = 5 * time.Second
	// maxUnflushed bounds the amounts that are kept while the catalog is away.
	maxUnflushed = 1 << 18
)

var (
	// refusals names, for each limit that can refuse, the measure that counts how often it did.
	refusals = map[Limit]string{
		QueriesPerSecond: "refused_queries_per_second", ConcurrentQueries: "refused_concurrent_queries", Lane: "refused_lane",
		StandingQueries: "refused_standing_queries", QueryMemoryBytes: "refused_query_memory_bytes", StoredBytes: "refused_stored_bytes",
		ScannedBytesPerQuery: "refused_scanned_bytes_per_query", ScannedBytesPerHour: "refused_scanned_bytes_per_hour",
		IngestEventsPerSecond: "refused_ingest_events_per_second", IngestBytesPerSecond: "refused_ingest_bytes_per_second",
	}
	refusalMeasures = slices.Sorted(maps.Values(refusals))
	// counted lists the measures that are columns as they are.
	counted = []string{queries, scannedBytes, ingestedEvents, ingestedBytes, metadata.StoredBytes}
)

func minuteOf(tenant metadata.Tenant, at time.Time, measure string) metadata.UsageKey {
	return metadata.UsageKey{Tenant: tenant, StartMillis: at.Truncate(time.Minute).UnixMilli(), PeriodMillis: time.Minute.Milliseconds(), Measure: measure}
}

// note records usage. The caller holds the service's mu.
func (t *Tenant) note(measure string, amount int64) {
	if s := t.service; amount > 0 && len(s.usage) < maxUnflushed {
		s.usage.Add(minuteOf(t.name, s.config.Catalog.Now(), measure), amount)
	}
}

// gather returns the usage that the catalog lacks, with the stored bytes of the tenants that have any such.
// If it is taken, the service forgets it.
func (s *Service) gather(take bool) metadata.Usage {
	s.mu.Lock()
	for _, t := range s.tenants {
		t.note(processorMicros, t.cores.TakeUsed().Microseconds())
	}
	usage := maps.Clone(s.usage)
	if take {
		clear(s.usage)
	}
	s.mu.Unlock()
	snapshot, stored := s.config.Catalog.Snapshot(), map[metadata.Tenant]int64{}
	for _, key := range slices.Collect(maps.Keys(usage)) {
		if _, known := stored[key.Tenant]; !known {
			stored[key.Tenant] = Stored(snapshot, key.Tenant)
		}
		key.Measure = metadata.StoredBytes
		usage.Add(key, stored[key.Tenant])
	}
	return usage
}

func (s *Service) keepRecording(ctx context.Context) {
	for surveyed := time.Now().Truncate(time.Hour); ctx.Err() == nil; {
		wait.For(ctx, flushInterval)
		briefly, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		if err := s.flush(briefly); err != nil {
			s.config.Log.Debug("cannot record usage yet", "error", err)
		}
		cancel()
		if hour := time.Now().Truncate(time.Hour); hour.After(surveyed) && ctx.Err() == nil && s.config.Leads() {
			surveyed = hour
			s.survey(ctx)
		}
	}
}

// survey notes the bytes of idle tenants too, and condenses older usage.
func (s *Service) survey(ctx context.Context) {
	snapshot := s.config.Catalog.Snapshot()
	for _, info := range snapshot.Tenants() {
		if sizeBytes := Stored(snapshot, info.Name); sizeBytes > 0 {
			s.mu.Lock()
			s.usage.Add(minuteOf(info.Name, s.config.Catalog.Now(), metadata.StoredBytes), sizeBytes)
			s.mu.Unlock()
		}
	}
	if err := s.config.Catalog.CondenseUsage(ctx); err != nil && ctx.Err() == nil {
		s.config.Log.Warn("cannot condense the records of usage", "error", err)
	}
}

func (s *Service) flush(ctx context.Context) error {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	usage := s.gather(true)
	if len(usage) == 0 {
		return nil
	}
	err := s.config.Catalog.AddUsage(ctx, usage)
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		for key, amount := range usage {
			s.usage.Add(key, amount)
		}
	}
	return err
}

// UsageSchema returns the columns of the rows that EachUsage gives.
func UsageSchema() types.Schema {
	schema := types.Schema{
		{Name: types.TimeColumn, Type: types.Timestamp}, {Name: "seconds", Type: types.Long},
		{Name: "tenant", Type: types.String}, {Name: "processor_seconds", Type: types.Double},
	}
	for _, name := range slices.Concat(counted, []string{"refusals"}, refusalMeasures) {
		schema = append(schema, types.Field{Name: name, Type: types.Long})
	}
	return schema
}

// EachUsage gives a row for each period in which a tenant used anything, oldest first. No tenant means all.
func (s *Service) EachUsage(ctx context.Context, tenant metadata.Tenant, add func(values ...any)) error {
	s.flushing.RLock()
	usage, err := s.config.Catalog.Usage(ctx, tenant)
	recent := s.gather(false)
	if s.flushing.RUnlock(); err != nil {
		return err
	}
	for key, amount := range recent {
		if tenant == "" || key.Tenant == tenant {
			usage.Add(key, amount)
		}
	}
	periods := map[metadata.UsageKey]bool{}
	for key := range usage {
		key.Measure = ""
		periods[key] = true
	}
	for _, key := range slices.SortedFunc(maps.Keys(periods), metadata.UsageKey.Compare) {
		amount := func(measure string) int64 {
			key.Measure = measure
			return usage[key]
		}
		row := []any{key.StartMillis, key.PeriodMillis / 1000, string(key.Tenant), float64(amount(processorMicros)) / 1e6}
		for _, measure := range counted {
			row = append(row, amount(measure))
		}
		var byLimit []any
		var refused int64
		for _, measure := range refusalMeasures {
			byLimit, refused = append(byLimit, amount(measure)), refused+amount(measure)
		}
		add(slices.Concat(row, []any{refused}, byLimit)...)
	}
	return nil
}
