package streaming

import (
	"fmt"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

func TestAMonitoringConsumerRestsOnlyWithoutRows(t *testing.T) {
	c := newCluster(t, 1)
	c.id, c.stream = must(c.catalog.EnsureTable(t.Context(), metadata.DefaultTenant, metadata.QueriesTable)).ID, metadata.PushStream
	c.assign(on("a"))
	a := c.start("a")
	running := func() string {
		a.restIdle(time.Now().Add(time.Hour))
		return fmt.Sprint(len(a.allConsumers()))
	}
	for pushes := int64(1); pushes <= 3; pushes++ {
		must(a.Push(t.Context(), work.Push{Tenant: metadata.DefaultTenant, Table: metadata.QueriesTable, Events: []byte(`{"k":"a"}`)}))
		if running() != "1" {
			t.Fatal("it stopped with a live row")
		}
		must(0, a.consumerOf(consumerKey{c.id, c.stream}).flush(t.Context(), []stream.Partition{pushPartition}))
		c.eventually(running, "0")
		if got := int64(len(c.table().Segments)); got != pushes {
			t.Fatalf("%d pushes made %d segments", pushes, got)
		}
	}
}
