package pipeline_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

type consumer struct {
	*pipeline.Pipeline
	table
	live   *pipeline.Live
	parser *pipeline.Parser
}

func newConsumer(t *testing.T, config pipeline.Config) *consumer {
	t.Helper()
	p, err := pipeline.New(config)
	if err != nil {
		t.Fatal(err)
	}
	c := &consumer{Pipeline: p, live: p.NewLive()}
	c.parser = p.NewParser(c.live.Append, c.reject)
	t.Cleanup(c.live.Release)
	return c
}

func recordOf(offset int, data string) pipeline.Record {
	return pipeline.Record{Data: []byte(data), Origin: pipeline.Origin{Input: "topic", Streamed: true, Partition: "0", Offset: int64(offset)}, ArrivalMillis: arrival}
}

func (c *consumer) consume(t *testing.T, records ...string) *pipeline.Snapshot {
	t.Helper()
	for offset, data := range records {
		if err := c.parser.Add(recordOf(offset, data)); err != nil {
			t.Fatal(err)
		}
	}
	if err := c.parser.Flush(); err != nil {
		t.Fatal(err)
	}
	return c.live.Snapshot()
}

var push = pipeline.Config{Schema: spec.PushSchema("x"), Format: spec.Format{Type: "json"}}

func TestPush(t *testing.T) {
	const envelope = `[{"timestamp":"2024-01-01","time":12}, {"time":1704153600000,"k":"a"},
		{"k":tru}, 5, {"k":"b"}, {"__time":"2099-01-01"}]`
	c := newConsumer(t, push)
	first := c.consume(t, "", envelope)
	checked, err := c.Check(recordOf(1, envelope), nil)
	if err != nil || checked != c.parser.Counters() || checked.Processed != 3 || checked.Unparseable != 3 {
		t.Errorf("checked %+v, consumed %+v; %v", checked, c.parser.Counters(), err)
	}
	if got := fmt.Sprintf("%s %s", c.rejects[0].Origin, c.rejects[0].Bytes); got != `topic, partition 0, offset 1, line 2 {"k":tru}` {
		t.Errorf("the first reject is %s", got)
	}
	const rows = "2024-01-01 time=12\n2024-01-02 k=\"a\"\n2025-06-15 15:06:40 k=\"b\""
	second := c.consume(t, `[{"k":"c"},`)
	expectLines(t, "first snapshot", rowsOf(t, first.Parts()), rows)
	expectLines(t, "second snapshot", rowsOf(t, second.Parts()), rows+"\n2025-06-15 15:06:40 k=\"c\"")
	if last := c.rejects[len(c.rejects)-1]; !strings.Contains(last.Reason, "cut short") {
		t.Errorf("an array that is not closed gave %q", last.Reason)
	}
}

func TestManyChunksStayBounded(t *testing.T) {
	var records []string
	for i := range 5000 {
		records = append(records, fmt.Sprintf(`{"time":%q,"i":%d}`, chrono.FormatISO(arrival-int64(i)*30*chrono.Day), i))
	}
	c := newConsumer(t, push)
	live := c.consume(t, append(records[:3000:3000], strings.Join(records[3000:], "\n"), strings.Repeat("\n", 10))...).Parts()
	if err := c.live.Seal(t.Context(), c.output); err != nil {
		t.Fatal(err)
	}
	if rows := rowsOf(t, live); len(rows) != len(records) || len(c.parts) > 130 || !slices.Equal(rows, rowsOf(t, c.parts)) {
		t.Errorf("%d live rows, sealed as %d segments", len(rows), len(c.parts))
	}
}

func TestStreamWindowAndRollup(t *testing.T) {
	config := configOf(t, `"granularitySpec":{"queryGranularity":"day"},"metricsSpec":[{"type":"count","name":"n"}]`, `"type":"csv","columns":["t"]`, "")
	config.Window.Late = chrono.Period{Days: 1}
	c := newConsumer(t, config)
	live := c.consume(t, "2025-06-15T01:00", "2025-06-15T02:00\n2025-06-01")
	expectLines(t, "live rows", rowsOf(t, live.Parts()), "2025-06-15 n=1\n2025-06-15 n=1")
	if err := c.live.Seal(t.Context(), c.output); err != nil || c.parser.Counters().ThrownAway != 1 {
		t.Fatal(err, c.parser.Counters())
	}
	expectLines(t, "sealed rows", rowsOf(t, c.parts), "2025-06-15 n=2")
}
