package format

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// Span is where a record lies in the bytes that were passed to Parse with the same Tag.
type Span struct {
	Tag, From, To int
}

// Fault is a record that could not be read.
type Fault struct {
	Span
	Reason string
}

// recordReader is one format's way to read a record.
type recordReader interface {
	// begin reads what stands before an input's first record, and returns where that ends.
	begin(data string) (int, error)
	// read puts the values of the next record into the table. It returns where the record lies, which is
	// nowhere (from equals to) if it only stepped over filler, and why it is bad, if it is.
	read(data string, at int) (from, to int, trouble *trouble)
}

type trouble struct {
	at     int
	reason string
}

// Parser collects records into a batch of columns. One goroutine uses it at a time.
type Parser struct {
	format  *Format
	table   *table
	records recordReader
	spans   []Span
	faults  []Fault

	envelope  []envelopeField // of the record being read
	keyParser *Parser
}

const byteOrderMark = "\ufeff"

// BeginRecord is Begin for a record of a stream. A value that is empty is a row only as a message, or with an envelope.
func (p *Parser) BeginRecord(tag int, data []byte, envelope Envelope) int {
	w := p.format.wrapper
	if p.envelope = p.envelope[:0]; w != nil {
		if err := p.open(w, envelope); err != nil {
			if errs.KindOf(err) == errs.Unavailable {
				p.table.failure = err
			}
			p.faults = append(p.faults, Fault{Span{tag, 0, len(data)}, err.Error()})
			return len(data)
		}
	}
	if isMessage := p.format.decodeMessage != nil && data != nil; len(data) == 0 && (isMessage || w != nil) {
		var bad *trouble
		if p.table.attempt++; isMessage {
			_, _, bad = p.records.read("", 0)
		}
		p.finish(Span{Tag: tag}, bad)
		return 0
	}
	return p.Begin(tag, data)
}

// Begin starts on bytes that may have a header, and returns where to Parse from.
func (p *Parser) Begin(tag int, data []byte) int {
	if p.format.decodeMessage != nil {
		return 0
	}
	text := view(data)
	body := strings.TrimPrefix(text, byteOrderMark)
	at, err := p.records.begin(body)
	if err != nil {
		p.faults = append(p.faults, Fault{Span: Span{tag, 0, len(data)}, Reason: err.Error()})
		return len(data)
	}
	return len(text) - len(body) + at
}

// Parse reads whole records from data[at:] until they end or the batch is Full, and returns where it stopped.
// The bytes must not change before Reset.
func (p *Parser) Parse(tag int, data []byte, at int) int {
	text := view(data)
	for at < len(text) && !p.Full() {
		p.table.attempt++
		p.table.listedBefore = p.table.listed
		from, to, trouble := p.records.read(text, at)
		if trouble != nil || from < to {
			p.finish(Span{tag, from, to}, trouble)
		}
		at = to
	}
	return at
}

// finish makes a row, or a fault, of the record just read.
func (p *Parser) finish(span Span, bad *trouble) {
	if bad == nil {
		if len(p.envelope) > 0 {
			p.putEnvelope()
		}
		p.spans = append(p.spans, span)
		p.table.row++
		return
	}
	p.table.root.dropRow(p.table)
	if bad.at > span.From && bad.at < span.To {
		bad.reason += fmt.Sprintf(" (at byte %d of the record)", 1+bad.at-span.From)
	}
	p.faults = append(p.faults, Fault{span, bad.reason})
}

// Err reports a failure that no record is to blame for, such as a schema registry that is down.
// The batch must then be dropped, and its records read again later.
func (p *Parser) Err() error { return p.table.failure }

// End takes an input's last bytes, once they are parsed, and adds a fault if the input was cut short between
// two records. Its first bytes are in head.
func (p *Parser) End(tag int, head, data []byte) {
	if _, isJSON := p.records.(*jsonReader); !isJSON || !opensArray(view(head)) {
		return
	}
	text := strings.TrimRight(view(data), spaces)
	if last := len(p.faults) - 1; strings.HasSuffix(text, "]") || last >= 0 && p.faults[last].Tag == tag && p.faults[last].To >= len(text) {
		return
	}
	end := len(text)
	p.faults = append(p.faults, Fault{Span{tag, end, end}, "the input ends before its JSON array is closed, so it may have been cut short"})
}

// Full reports whether the batch must be taken and Reset before more is parsed.
func (p *Parser) Full() bool {
	return len(p.spans) == vector.BatchRows || len(p.faults) >= vector.BatchRows || p.table.fieldCount > maxFields ||
		p.table.listed > maxRecordValues/2
}

// Spans returns the place of each row of the batch, and so their number.
func (p *Parser) Spans() []Span { return p.spans }

// Faults returns the records that could not be read since Reset.
func (p *Parser) Faults() []Fault { return p.faults }

// Leaves appends the batch's columns to dst, with those of a top-level field next to each other, and fields in
// the order that they first appeared. They are flat, have no null rows unless Explicit, and last until Reset.
func (p *Parser) Leaves(a *vector.Arena, dst []segment.Leaf) []segment.Leaf {
	dst = p.table.root.appendLeaves(a, p.table, dst)
	if p.format.decodeMessage != nil {
		timesToLongs(dst, p.format.options.Timestamp.Columns, "")
	}
	return dst
}

// Reset empties the batch.
func (p *Parser) Reset() {
	p.spans, p.faults = p.spans[:0], p.faults[:0]
	p.table.reset()
}

// view lets values be cut from the input without copying them.
func view(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// needsOption words an error that an option of the format auto, and the flag of the same name, can settle.
func needsOption(cause, option, flag, values string) error {
	return errs.Invalid("%s; set inputFormat's %s (%s) to %s", cause, option, flag, values)
}
