package streaming

import (
	"context"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/ogham-db/ogham/internal/bug"
	"github.com/ogham-db/ogham/internal/cluster/monitor"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

// Push implements work.Intake. The rules that hide are applied here, and never to what is in the log: so that holds
// nothing that they remove, and every reader of it agrees on what they did.
func (m *Manager) Push(ctx context.Context, push work.Push) (work.Pushed, error) {
	if err := checkPush(push); err != nil {
		return work.Pushed{}, err
	}
	ctx, end := m.site.Quotas.For(push.Tenant).Working(ctx)
	defer end()
	if push.SkipLost {
		if err := m.acceptLoss(ctx, push); err != nil {
			return work.Pushed{}, err
		}
	}
	rules := m.site.Rules.For(m.site.Catalog.Current(ctx), push.Tenant, push.Table)
	if !rules.Hides() {
		return m.appendPush(ctx, push)
	}
	var headers []stream.Header
	if push.IdempotencyKey != "" { // a retry must be known as one, even if the rules have changed since
		headers = append(headers, stream.Header{Key: []byte(digestHeader), Value: strconv.AppendInt(nil, int64(xxhash.Sum64(push.Events)), 10)})
	}
	var screened *pipeline.Screened
	err := bug.Contain("ingestion", func() (err error) {
		defer fair.From(ctx).Leave()
		screened, err = rules.Screen(ctx, push.Events, work.MaxPushBytes)
		return err
	})
	if err != nil {
		return work.Pushed{}, err
	}
	push.Events = screened.Events
	pushed, err := m.appendPush(ctx, push, headers...)
	if pushed.Dropped = screened.Dropped; err == nil && !pushed.Duplicate {
		screened.Count()
		countRows(push.Tenant, push.Table, pipeline.Counters{ThrownAway: screened.Dropped})
		m.site.Monitor.Ingested(monitor.Source{Tenant: push.Tenant, Table: push.Table, Kind: "push", Name: metadata.PushStream}, monitor.Amounts{Filtered: screened.Dropped})
	}
	return pushed, err
}
