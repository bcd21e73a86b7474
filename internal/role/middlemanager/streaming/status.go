package streaming

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/metrics"
	"github.com/ogham-db/ogham/metadata"
)

var (
	streamRows = metrics.Counter("stream_rows_total", "Rows read from streams and pushes, by outcome. Each replica counts its own.", "tenant", "table", "outcome")
	lagSeconds = metrics.Sample("stream_lag_seconds", "How far behind the server is, in the slowest of the partitions that it publishes.", "tenant", "table", "stream")
	liveBytes  = metrics.Sample("live_bytes", "Memory held by rows that are not yet published.", "tenant", "table", "stream")
)

// meter counts what became of a partition's records, in total and for each second of late.
type meter struct {
	totals pipeline.Counters
	rates  [len(work.RateWindows)]work.RowRates
	at     time.Time
}

func (m *meter) add(counters pipeline.Counters, now time.Time) {
	m.totals.Add(counters)
	for i, window := range work.RateWindows {
		var decayed work.RowRates
		decayed.Add(m.rates[i], math.Exp(-now.Sub(m.at).Seconds()/window.Seconds()))
		decayed.Add(work.RatesOf(counters), 1/window.Seconds())
		m.rates[i] = decayed
	}
	m.at = now
}

func countRows(tenant metadata.Tenant, table string, counters pipeline.Counters) {
	streamRows.WithLabelValues(string(tenant), table, "stored").Add(float64(counters.Stored()))
	streamRows.WithLabelValues(string(tenant), table, "filtered").Add(float64(counters.ThrownAway))
	streamRows.WithLabelValues(string(tenant), table, "rejected").Add(float64(counters.Unparseable))
}

// lag returns how many messages, and how much time, the lane is behind. The caller holds mu.
func (l *lane) lag(now time.Time) (messages, millis int64) {
	if l.reached.Offset >= l.latest {
		return 0, 0
	}
	return int64(l.latest - l.reached.Offset), max(now.UnixMilli()-l.behindMillis, 0)
}

// ReaderStatus implements work.Worker.
func (m *Manager) ReaderStatus(_ context.Context, cut serving.Cut) (work.ReaderStatus, error) {
	c := m.consumerOf(consumerKey{cut.Table, cut.Stream})
	if c == nil {
		return work.ReaderStatus{}, serving.ErrNotHeld
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	status := work.ReaderStatus{Connected: c.reading != nil && c.problems[connecting].err == nil, Partitions: map[stream.Partition]work.Progress{}}
	for partition := range cut.From {
		l, meter := c.lanes[partition], c.meters[partition]
		if l == nil {
			continue
		}
		progress := work.Progress{Start: l.base, Current: l.reached}
		progress.Lag, progress.LagMillis = l.lag(now)
		status.Partitions[partition] = progress
		meter.add(pipeline.Counters{}, now)
		status.Rows.Add(meter.totals)
		for i := range status.Rates {
			status.Rates[i].Add(meter.rates[i], 1)
		}
	}
	if failure := c.settings.Load().failure; failure != nil {
		status.Problems = append(status.Problems, work.Problem{SinceMillis: now.UnixMilli(), Message: failure.Error()})
	}
	for _, activity := range slices.Sorted(maps.Keys(c.problems)) {
		problem := c.problems[activity]
		status.Problems = append(status.Problems, work.Problem{SinceMillis: problem.since.UnixMilli(), Message: problem.err.Error()})
	}
	return status, nil
}

type load struct{ millis, sizeBytes int64 }

func (c *consumer) load() (total load) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.lanes {
		for _, s := range l.stretches {
			total.sizeBytes += s.visibleRows.SizeBytes
		}
		if _, millis := l.lag(time.Now()); !l.standby {
			total.millis = max(total.millis, millis)
		}
	}
	return total
}

func (m *Manager) reportMetrics(ctx context.Context) {
	for metric, value := range map[*metrics.Sampled]func(load) float64{
		lagSeconds: func(l load) float64 { return float64(l.millis) / 1000 },
		liveBytes:  func(l load) float64 { return float64(l.sizeBytes) },
	} {
		metric.From(ctx, func(report metrics.Report) {
			for _, c := range m.allConsumers() {
				report(value(c.load()), string(c.table.Tenant), c.table.Name, c.stream)
			}
		})
	}
}
