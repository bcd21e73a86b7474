package broker

import (
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/monitor"
)

// BenchmarkRecord measures what monitoring adds to a query.
func BenchmarkRecord(b *testing.B) {
	q := &Query{ID: "id", sql: "SELECT COUNT(*) FROM t", started: time.Now(), broker: new(Broker)}
	q.seen.Store(&snapshot{subject: subject{table: "t"}})
	for i := 0; b.Loop(); i++ {
		if i%5000 == 0 { // a full recorder would only drop
			q.broker.config.Monitor = new(monitor.Recorder)
		}
		q.record()
	}
}
