package format

import (
	"strings"
	"unicode/utf8"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
)

// AddTombstone makes a row of a stream's record that has a key and no value. The row has the fields of the key if
// that is an object, or else has the key in the given column.
func (p *Parser) AddTombstone(tag int, envelope Envelope, column string) {
	fields, err := p.keyFields(envelope.Key, column)
	p.envelope = p.envelope[:0]
	if w := p.format.wrapper; w != nil && err == nil {
		err = p.open(w, envelope)
	}
	if err != nil {
		if errs.KindOf(err) == errs.Unavailable {
			p.table.failure = err
		}
		p.faults = append(p.faults, Fault{Span{Tag: tag}, "a tombstone: " + err.Error()})
		return
	}
	for name, value := range fields {
		p.envelope = append(p.envelope, envelopeField{name, value})
	}
	p.table.attempt++
	p.finish(Span{Tag: tag}, nil)
}

func (p *Parser) keyFields(key []byte, column string) (map[string]any, error) {
	if w := p.format.wrapper; w != nil && w.key != nil {
		return p.formattedKeyFields(w, key, column)
	}
	if !utf8.Valid(key) {
		return nil, errs.Invalid("the record's key, %.100q, is not text; give the inputFormat kafka a keyFormat", key)
	}
	parsed, _ := types.ParseJSON(string(key)) // what is not JSON is plain text
	switch parsed := parsed.(type) {
	case map[string]any:
		return parsed, nil
	case string:
		return map[string]any{column: parsed}, nil
	}
	return map[string]any{column: string(key)}, nil
}

// formattedKeyFields reads a key by the spec's keyFormat. A key of one field goes in the column, whatever its name.
func (p *Parser) formattedKeyFields(w *wrapper, key []byte, column string) (map[string]any, error) {
	if p.keyParser == nil {
		p.keyParser = w.key.NewParser()
	}
	keys, fields := p.keyParser, map[string]any{}
	defer keys.Reset()
	keys.Parse(0, key, keys.Begin(0, key))
	if keys.Err() != nil {
		return nil, keys.Err()
	} else if len(keys.faults) > 0 {
		return nil, errs.Invalid("the record's key: %s", keys.faults[0].Reason)
	}
	var last any
	for _, leaf := range keys.Leaves(nil, nil) {
		if len(leaf.Path) == 1 && leaf.Values.Len > 0 {
			last = leaf.Values.Value(0)
			if text, isText := last.(string); isText {
				last = strings.Clone(text)
			}
			fields[leaf.Path[0]] = last
		}
	}
	if len(fields) == 1 {
		fields[column] = last
	}
	return fields, nil
}
