package format

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

func init() {
	declare("kafka", kind{check: checkWrapper, compile: compileWrapper})
	declare("kinesis", kind{check: checkWrapper, compile: compileWrapper})
}

func checkWrapper(given spec.Format) error {
	switch {
	case given.ValueFormat == nil:
		return errs.Invalid("inputFormat of type %s needs a valueFormat", given.Type)
	case given.HeaderFormat != nil && given.HeaderFormat.Type != "string":
		return errs.New(errs.Unsupported, "headerFormat of type [%s] is not supported: use string", given.HeaderFormat.Type)
	case given.ValueFormat.ValueFormat != nil || given.KeyFormat != nil && given.KeyFormat.ValueFormat != nil:
		return errs.Invalid("inputFormat of type %s cannot be inside another", given.Type)
	case given.KeyFormat != nil:
		if err := given.KeyFormat.CheckForStream(); err != nil {
			return err
		}
	}
	return given.ValueFormat.CheckForStream()
}

// Envelope is what a stream knows of a record besides its value.
type Envelope struct {
	Topic                              string
	Partition, Offset, TimestampMillis int64
	Key                                []byte
	Headers                            []stream.Header
}

// wrapper is the formats kafka and kinesis, which add an envelope's fields to each row of the value.
// Columns without a name are left out.
type wrapper struct {
	timestampName, topicName, partitionName, offsetName, keyName, headerPrefix string

	key     *Format           // nil if the key is text
	headers encoding.Encoding // nil if they are left out
}

func compileWrapper(given spec.Format, options Options) (*Format, error) {
	f, err := Compile(*given.ValueFormat, options)
	if err != nil {
		return nil, err
	}
	w := &wrapper{
		timestampName: cmp.Or(given.TimestampColumnName, given.Type+".timestamp"),
		partitionName: given.PartitionColumnName, offsetName: given.OffsetColumnName, headerPrefix: "kafka.header.",
	}
	if f.wrapper = w; given.Type == "kinesis" {
		w.keyName = cmp.Or(given.PartitionKeyColumnName, "kinesis.partitionKey")
		return f, nil
	}
	if w.topicName = cmp.Or(given.TopicColumnName, "kafka.topic"); given.HeaderColumnPrefix != nil {
		w.headerPrefix = *given.HeaderColumnPrefix
	}
	if given.HeaderFormat != nil {
		name := cmp.Or(given.HeaderFormat.Encoding, "UTF-8")
		if w.headers, _ = ianaindex.IANA.Encoding(name); w.headers == nil {
			return nil, errs.Invalid("headerFormat has an unknown encoding, [%s]", name)
		}
	}
	if given.KeyFormat != nil {
		w.keyName = cmp.Or(given.KeyColumnName, "kafka.key")
		w.key, err = Compile(*given.KeyFormat, Options{})
	}
	return f, err
}

func (w *wrapper) adds(name string) bool {
	return w != nil && (slices.Contains([]string{w.timestampName, w.topicName, w.partitionName, w.offsetName, w.keyName}, name) ||
		w.headers != nil && strings.HasPrefix(name, w.headerPrefix))
}

type envelopeField struct {
	name  string
	value any
}

// open notes the fields that the record's rows will get.
func (p *Parser) open(w *wrapper, e Envelope) error {
	add := func(name string, value any) {
		if name != "" && value != nil {
			p.envelope = append(p.envelope, envelopeField{name, value})
		}
	}
	add(w.timestampName, e.TimestampMillis)
	add(w.topicName, e.Topic)
	add(w.partitionName, e.Partition)
	add(w.offsetName, e.Offset)
	if w.keyName != "" && len(e.Key) > 0 && (p.table.wants == nil || p.table.wants(w.keyName)) {
		key, err := p.readKey(w, e.Key)
		if err != nil {
			return errs.New(errs.KindOf(err), "the record's key: %w", err)
		}
		add(w.keyName, key)
	}
	for _, header := range slices.Backward(e.Headers) { // of two with one name, the last counts
		if w.headers != nil && header.Value != nil {
			text, err := w.headers.NewDecoder().String(string(header.Value))
			if err != nil {
				return errs.Invalid("the header %q: %w", header.Key, err)
			}
			add(w.headerPrefix+strings.ToValidUTF8(string(header.Key), "\uFFFD"), text)
		}
	}
	return nil
}

// readKey returns, as Druid does, the first field of the key's first row.
func (p *Parser) readKey(w *wrapper, key []byte) (any, error) {
	if w.key == nil {
		return unicode.UTF8.NewDecoder().String(string(key))
	}
	if p.keyParser == nil {
		p.keyParser = w.key.NewParser()
	}
	keys := p.keyParser
	defer keys.Reset()
	keys.Parse(0, key, keys.Begin(0, key))
	switch {
	case keys.Err() != nil:
		return nil, keys.Err()
	case len(keys.faults) > 0:
		return nil, errs.Invalid("%s", keys.faults[0].Reason)
	}
	first := keys.table.root.first // as the JSON had it, whatever earlier keys held
	for _, leaf := range keys.Leaves(nil, nil) {
		if len(leaf.Path) == 1 && leaf.Values.Len > 0 && (first == nil || len(w.key.pickers) > 0 || first.seenIn != keys.table.attempt || leaf.Path[0] == first.path[0]) {
			if text, isText := leaf.Values.Value(0).(string); isText {
				return strings.Clone(text), nil
			}
			return leaf.Values.Value(0), nil
		}
	}
	return nil, nil
}

// putEnvelope gives the row the envelope's fields, except those that it has itself.
func (p *Parser) putEnvelope() {
	t := p.table
	for _, given := range p.envelope {
		if f := t.child(t.root, given.name); !f.unwanted && f.seenIn != t.attempt {
			t.claim(f)
			t.putValue(f, given.value)
		}
	}
}
