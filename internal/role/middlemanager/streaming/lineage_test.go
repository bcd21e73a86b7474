package streaming

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/types"
)

// resharded is a topic whose partition 0 ends after two records, and is the parent of 1.
type resharded struct {
	view
	ended, childEarly *atomic.Bool
}

func (resharded) Parents(p stream.Partition) []stream.Partition {
	return map[stream.Partition][]stream.Partition{"1": {"0"}}[p]
}

func (r resharded) Fetch(ctx context.Context, p stream.Partition, from stream.Position, batch *stream.Batch) error {
	switch {
	case p == "1" && !r.ended.Load():
		r.childEarly.Store(true)
	case from.Token == stream.Ended:
		<-ctx.Done()
		return ctx.Err()
	case p == "0" && from.Offset == 2:
		r.ended.Store(true)
		batch.Reset(3)
		batch.Token = stream.Ended
		return nil
	}
	return r.view.Fetch(ctx, p, from, batch)
}

func TestAKeyedTableReadsParentsFirst(t *testing.T) {
	c := newCluster(t, 2)
	must(0, c.catalog.Define(t.Context(), c.id, spec.Definition{Columns: types.Schema{{Name: "k", Type: types.String}}, Key: []string{"k"}}))
	const record = `{"other":1}` // a reject, since publishing rows with keys needs a historical
	c.produce(0, record)
	c.produce(1, record)
	c.supervise("", "", "")
	c.assign(on("a"))
	log := resharded{view{c.topic, new(atomic.Bool)}, new(atomic.Bool), new(atomic.Bool)}
	a := c.start("a", func(m *Manager) { m.openLog = func(connection) (stream.Log, error) { return log, nil } })
	c.eventually(c.counts(a), "0 rows, 1 rejects")
	c.produce(0, record)
	c.eventually(c.counts(a), "0 rows, 3 rejects")
	c.want(log.childEarly.Load(), "false")
}
