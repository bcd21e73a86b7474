package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"testing"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/local"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/kafka"
)

// Each event is joined with the next, so every round's last row needs what an earlier server had read.
func TestAPipelineMovesWithItsState(t *testing.T) {
	const roundEvents, windowEvents = 5000, 1000
	c, address := startCluster(t), os.Getenv("OGHAM_TEST_KAFKA")
	admin := &kafkago.Client{Addr: kafkago.TCP(address)}
	_, err := admin.CreateTopics(t.Context(), &kafkago.CreateTopicsRequest{Topics: []kafkago.TopicConfig{{Topic: c.name, NumPartitions: 1, ReplicationFactor: 1}}})
	c.check(err)
	defer func() {
		_, err := admin.DeleteTopics(t.Context(), &kafkago.DeleteTopicsRequest{Topics: []string{c.name}})
		c.check(err)
	}()
	config, err := kafka.ParseConfig(map[string]any{"bootstrap.servers": address})
	c.check(err)
	log, err := kafka.Open(config, c.name)
	c.check(err)
	defer log.Close()
	c.awaitRows(fmt.Sprintf("CREATE STREAM s (n BIGINT) USING kafka(servers => '%s', topic => '%s', time => 'at')", address, c.name), "created")
	c.awaitRows("CREATE PIPELINE p INTO t WITHIN INTERVAL '1000' MINUTE AS SELECT a.__time, a.n FROM s a JOIN s b ON b.n = a.n + 1 PARTITIONED BY MONTH", "created")

	sent := 0
	round := func() {
		records := make([]stream.Record, roundEvents)
		for i := range records {
			sent++
			records[i].Value = fmt.Appendf(nil, `{"at": %d, "n": %d}`, 1_700_000_000_000+60_000*sent, sent)
		}
		c.check(produce(t.Context(), log, stream.First, records, stream.Offset(sent)))
		done := sent - 2*windowEvents
		c.awaitRows(fmt.Sprintf("SELECT COUNT(*), COUNT(DISTINCT n) FROM t WHERE n <= %d", done), fmt.Sprintf("[[%d,%d]]", done, done))
	}
	runner := func() (found *local.Process) {
		c.await(func() error {
			var statuses []struct{ Server string }
			_, reply, err := c.call(c.front(), "GET /api/v1/pipelines", "")
			if err := errors.Join(err, json.Unmarshal([]byte(reply), &statuses)); err != nil {
				return err
			}
			for _, found = range c.Of(discovery.MiddleManager) {
				if found.Address == statuses[0].Server {
					return nil
				}
			}
			return errors.New("the pipeline has no server")
		})
		return found
	}

	round()
	killed := runner()
	killed.Kill()
	round()
	c.start(killed)
	paused := runner()
	c.check(paused.Pause())
	round()
	c.check(paused.Resume())
	round()
	c.awaitRows("SELECT COUNT(*) - COUNT(DISTINCT n) FROM t", "[[0]]")
	c.awaitRows("RUN PIPELINE p INTO again OVERWRITE ALL WITH s AS (SELECT * FROM t WHERE n <= 100)", "99")
}
