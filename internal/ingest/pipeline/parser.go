package pipeline

import (
	"github.com/ogham-db/ogham/internal/ingest/format"
	"github.com/ogham-db/ogham/internal/ingest/keyed"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/segment"
)

// Record is one message of a stream or one push, which may hold any number of rows.
type Record struct {
	Data   []byte
	Origin Origin
	// ArrivalMillis is when the record entered its log. It must be the same when the record is read again.
	ArrivalMillis int64
	// Op is what the rows do to a keyed table, unless they say otherwise.
	Op keyed.Op
	// Uncounted keeps the rows out of the rules' tallies, since another reader has them too.
	Uncounted bool

	// For the formats kafka and kinesis.
	Topic     string
	Partition int64
	Key       []byte
	Headers   []stream.Header
}

// Parser turns a stream's records into batches, many small ones into one. One goroutine uses it at a time,
// and not again after an error, which comes from its two callbacks or, as errs.Unavailable, from a schema registry.
type Parser struct {
	reader *recordReader
}

// NewParser returns a parser that hands rows to emit, and rejects to reject.
// A batch lasts only for the call. With a nil emit the rows are only counted.
func (p *Pipeline) NewParser(emit func(*segment.Batch) error, reject func(Reject) error) *Parser {
	shaper := p.newShaper(emit, reject)
	if shaper.streamed = true; p.Definition.Keyed() {
		shaper.log = new(keyed.Log)
	}
	return &Parser{reader: &recordReader{parser: p.format.NewParser(), shaper: shaper}}
}

// Add reads a record, and emits the batches that fill up. The record's bytes must not change before Flush.
func (p *Parser) Add(record Record) error {
	r := p.reader
	r.shaper.counters.ProcessedBytes += int64(len(record.Data))
	record.Origin.Line, r.shaper.uncounted = 1, record.Uncounted
	r.records = append(r.records, record)
	envelope := format.Envelope{
		Topic: record.Topic, Partition: record.Partition, Offset: record.Origin.Offset,
		TimestampMillis: record.ArrivalMillis, Key: record.Key, Headers: record.Headers,
	}
	if d := r.shaper.Definition; d.Keyed() && record.isTombstone() {
		r.parser.AddTombstone(len(r.records)-1, envelope, d.Key[0])
		return r.read(0, nil)
	}
	return r.read(r.parser.BeginRecord(len(r.records)-1, record.Data, envelope), record.Data)
}

// Flush emits what is pending, so that every record added so far has been passed on whole.
func (p *Parser) Flush() error { return p.reader.flush(0) }

// Counters returns the counts of all that has been passed on.
func (p *Parser) Counters() Counters { return p.reader.shaper.counters }

// Check reads a record as a Parser would, stores nothing, and returns its counts.
// The same record with the same arrival time gives the same rows and rejects later.
func (p *Pipeline) Check(record Record, reject func(Reject) error) (Counters, error) {
	parser := p.NewParser(nil, reject)
	err := parser.Add(record)
	if err == nil {
		err = parser.Flush()
	}
	return parser.Counters(), err
}

// recordReader drives a format's parser over records, or blocks of a file, and remembers where rows came from.
type recordReader struct {
	parser  *format.Parser
	shaper  *shaper
	records []Record // by the parser's tags
	leaves  []segment.Leaf
	// The last place whose line was counted, so that many rejects in one record do not each count from its start.
	counted      format.Span
	countedLines int
}

// read parses the newest record. If head is not nil, the record is the end of an input that began with it.
func (r *recordReader) read(at int, head []byte) error {
	data := r.records[len(r.records)-1].Data
	for {
		if at = r.parser.Parse(len(r.records)-1, data, at); r.parser.Err() != nil {
			return r.shaper.inputError(r.parser.Err())
		}
		if at == len(data) {
			r.parser.End(len(r.records)-1, head, data)
			if !r.parser.Full() {
				return nil
			}
			return r.flush(0)
		}
		if err := r.flush(1); err != nil {
			return err
		}
	}
}

// flush shapes the batch, and forgets all records but the newest few.
func (r *recordReader) flush(keep int) error {
	var err error
	if rows := len(r.parser.Spans()); rows+len(r.parser.Faults()) > 0 {
		r.leaves = r.parser.Leaves(r.shaper.arena, r.leaves[:0])
		err = r.shaper.shape(rows, r.leaves, r)
	}
	r.parser.Reset()
	count := len(r.records)
	copy(r.records, r.records[count-keep:])
	clear(r.records[keep:count])
	r.records, r.counted, r.countedLines = r.records[:keep], format.Span{}, 0
	return err
}

func (r *recordReader) arrival(row int) int64 {
	return r.records[r.parser.Spans()[row].Tag].ArrivalMillis
}

// report merges the parser's faults with the rows' own, in the order of the input.
func (r *recordReader) report(problems []problem, reject func(Reject) error) error {
	spans, faults := r.parser.Spans(), r.parser.Faults()
	for len(problems)+len(faults) > 0 {
		var next Reject
		if len(problems) == 0 || len(faults) > 0 && before(faults[0].Span, spans[problems[0].row]) {
			next, faults = r.reject(faults[0].Span, faults[0].Reason, false), faults[1:]
		} else {
			next, problems = r.reject(spans[problems[0].row], problems[0].reason, problems[0].stored), problems[1:]
		}
		if err := reject(next); err != nil {
			return err
		}
	}
	return nil
}

func before(a, b format.Span) bool { return a.Tag < b.Tag || a.Tag == b.Tag && a.From < b.From }

func (r *recordReader) reject(span format.Span, reason string, stored bool) Reject {
	record := r.records[span.Tag]
	if r.counted.Tag != span.Tag || r.counted.From > span.From {
		r.counted, r.countedLines = format.Span{}, 0
	}
	r.countedLines += format.CountLines(record.Data[r.counted.From:span.From])
	r.counted = span
	record.Origin.Line += r.countedLines
	return Reject{Origin: record.Origin, Bytes: append([]byte{}, record.Data[span.From:span.To]...), Reason: reason, Stored: stored}
}
