package streaming

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

func TestANewPartitionIsReadFromItsStart(t *testing.T) {
	c := newCluster(t, 1)
	c.produce(0, "old")
	c.supervise("", `,"useEarliestOffset":false`, "")
	c.assign(on("a"), on("b"))
	a, b := c.start("a"), c.start("b")
	c.eventually(c.problems(a), "connected: true")
	c.produce(1, "x", "y")
	c.topic.shown.Store(2)
	c.eventually(c.counts(a, b), "2 rows, 0 rejects")
}

func TestLostOffsetsStopAPartitionUnlessTheSpecSaysToSkip(t *testing.T) {
	c := newCluster(t, 2)
	must(0, c.catalog.ResetOffsets(t.Context(), c.epoch, c.id, c.stream, metadata.Offsets{"0": stream.At(0), "1": stream.At(0)}))
	c.produce(0, "lost", "too")
	must(0, c.topic.logs[0].Trim(t.Context(), stream.First, 2))
	c.produce(0, "x")
	c.produce(1, "y")
	c.supervise("", "", "")
	c.assign(on("a"))
	a := c.start("a")
	c.eventually(func() string { return fmt.Sprint(strings.Contains(c.problems(a)(), "offsets 0 to 1 of partition 0")) }, "true")
	c.eventually(c.counts(a), "1 rows, 0 rejects")

	c.supervise("", "", `"resetOffsetAutomatically":true`)
	c.eventually(c.counts(a), "2 rows, 0 rejects")
	c.eventually(c.problems(a), "connected: true")
}

func TestAStreamThatWasCutShortIsFollowedIfTheSpecSaysSo(t *testing.T) {
	c := newCluster(t, 1)
	must(0, c.catalog.ResetOffsets(t.Context(), c.epoch, c.id, c.stream, metadata.Offsets{"0": stream.At(100)}))
	c.produce(0, "x", "y")
	c.supervise("", "", `"resetOffsetAutomatically":true`)
	c.assign(on("a"))
	a := c.start("a")
	c.eventually(c.counts(a), "2 rows, 0 rejects")
	must(0, a.stop())
	c.want(c.table().Streams[c.stream], "map[0:2]")
}

func TestTooManyRejectsStopAPartitionUntilTheSpecIsSubmittedAgain(t *testing.T) {
	c := newCluster(t, 1)
	c.supervise("", "", `"maxParseExceptions":1`)
	c.assign(on("a"))
	a := c.start("a")
	c.produce(0, "!", "x", "!")
	c.eventually(c.counts(a), "1 rows, 2 rejects")
	c.produce(0, "y")
	c.eventually(func() string { return fmt.Sprint(strings.Contains(c.problems(a)(), "maxParseExceptions")) }, "true")
	c.want(c.counts(a)(), "1 rows, 2 rejects")
	c.supervise("", "", `"maxParseExceptions":1`)
	c.eventually(c.counts(a), "2 rows, 2 rejects")
}

// buggyParser panics on certain records, after it has passed their rows on.
type buggyParser struct{ recordParser }

func (p buggyParser) Add(record pipeline.Record) error {
	err := p.recordParser.Add(record)
	if bytes.Contains(record.Data, []byte("poison")) {
		must(0, p.Flush())
		panic("a bug")
	}
	return err
}

func TestARecordThatSetsOffABugIsRejected(t *testing.T) {
	c := newCluster(t, 1)
	c.produce(0, "x", "poison", "y", "poison", "z")
	c.supervise("", "", "")
	c.assign(on("a"))
	a := c.start("a", func(m *Manager) {
		m.newParser = func(p *pipeline.Pipeline, emit func(*segment.Batch) error, reject func(pipeline.Reject) error) recordParser {
			return buggyParser{newParser(p, emit, reject)}
		}
	})
	c.eventually(c.counts(a), "3 rows, 2 rejects")
}

func TestWildTimesAndTombstones(t *testing.T) {
	const days = 500
	c := newCluster(t, 2)
	for partition, log := range c.topic.logs {
		records := []stream.Record{{Key: []byte("deleted")}, {Value: []byte(`{"k":"x","timestamp":"2999-01-01"}`)}}
		for day := range int64(days) {
			at := chrono.FormatISO(-(2*day + int64(partition)) * 100 * chrono.Day)
			records = append(records, stream.Record{Value: fmt.Appendf(nil, `{"k":"x","timestamp":%q}`, at)})
		}
		must(log.Append(t.Context(), stream.First, records...))
	}
	c.supervise("", "", "")
	c.assign(on("a"))
	a := c.start("a")
	c.eventually(c.counts(a), "1000 rows, 2 rejects")
	must(0, a.Publish(t.Context(), c.openCut()))
	c.want(c.counts(a)(), "1000 rows, 2 rejects")
	c.want(len(c.table().Segments) <= 130, "true")
}
