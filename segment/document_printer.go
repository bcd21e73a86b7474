package segment

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// documentPrinter makes JSON text from the leaves of documents, which come a path at a time and in order.
// What stands between two leaves of a row depends only on their paths, and is mostly the same from row to row.
type documentPrinter struct {
	arena     *vector.Arena
	paths     [][]string // from 1 on
	latest    []uint32   // for each row, which of the paths it has had last, or 0
	fragments []vector.Fragment
	buffer    []byte
}

// add reports false if a row has a value at a path and another inside it, which must be merged.
func (p *documentPrinter) add(scratch *vector.Arena, path []string, rows []uint32, values *vector.Vector) bool {
	if len(path) == 0 && values.Type == types.Null {
		return true
	}
	nested := false
	leads := p.textsAfter(rows, func(previous uint32) string {
		before, shared := p.paths[previous], 0
		for shared < min(len(before), len(path)) && before[shared] == path[shared] {
			shared++
		}
		nested = nested || previous > 0 && shared == len(before)
		return string(appendBetween(nil, before[shared:], path[shared:]))
	})
	for _, row := range rows {
		p.latest[row] = uint32(len(p.paths))
	}
	var kept []uint32
	if len(rows) < len(p.latest) {
		kept = append(p.arena.Codes(len(rows))[:0], rows...)
	}
	p.paths = append(p.paths, path)
	lead := leads[0]
	if len(leads) > 1 {
		lead, p.fragments = "", append(p.fragments, vector.Fragment{Rows: kept, Texts: leads})
	}
	p.fragments = append(p.fragments, vector.Fragment{Rows: kept, Texts: p.print(scratch, lead, values)})
	return !nested
}

// appendBetween writes what leads from one leaf to the next, given their paths from where they part.
func appendBetween(dst []byte, from, to []string) []byte {
	next := "{"
	if len(from) > 0 {
		next = strings.Repeat("}", len(from)-1) + ","
	}
	for _, key := range to {
		dst, next = append(types.AppendJSONString(append(dst, next...), key), ':'), "{"
	}
	return dst
}

// textsAfter returns, as a fragment holds it, the text that follows each row's latest path.
func (p *documentPrinter) textsAfter(rows []uint32, textAfter func(previous uint32) string) []string {
	first := p.latest[rows[0]]
	if !slices.ContainsFunc(rows, func(row uint32) bool { return p.latest[row] != first }) {
		return []string{textAfter(first)}
	}
	texts, known := p.arena.Strings(len(rows)), map[uint32]string{}
	for i, row := range rows {
		text, ok := known[p.latest[row]]
		if !ok {
			text = textAfter(p.latest[row])
			known[p.latest[row]] = text
		}
		texts[i] = text
	}
	return texts
}

// close ends the objects that are open, and marks the rows of out that have no value.
func (p *documentPrinter) close(out *vector.Vector) {
	for row, path := range p.latest {
		if path == 0 {
			out.SetNull(p.arena, row)
		}
	}
	p.fragments = append(p.fragments, vector.Fragment{Texts: p.textsAfter(p.arena.Sequence(0, len(p.latest)), func(previous uint32) string {
		return strings.Repeat("}", len(p.paths[previous]))
	})})
}

// print returns the text of a leaf's values, each after the lead. Where they have few codes, it prints each of those once.
func (p *documentPrinter) print(scratch *vector.Arena, lead string, values *vector.Vector) []string {
	texts := p.arena.Strings(values.Len)
	if codes := int(values.High-values.Low) + 1; values.Domain != nil && codes < values.Len {
		table := p.print(scratch, lead, values.Domain.Decode(scratch, scratch.Sequence(int(values.Low), codes)))
		for i, code := range values.Codes {
			texts[i] = table[code-values.Low]
		}
		return texts
	}
	values = flattenAll(scratch, values)
	text, ends := p.buffer[:0], scratch.Codes(values.Len)
	for row := range ends {
		switch text = append(text, lead...); {
		case values.Strings != nil:
			text = types.AppendJSONString(text, values.Strings[row])
		case values.Type == types.Long:
			text = types.AppendLong(text, values.Longs[row])
		case values.Doubles != nil:
			text = types.AppendJSONDouble(text, values.Doubles[row], 64)
		default:
			text = types.AppendJSON(text, values.JSONValue(row))
		}
		ends[row] = uint32(len(text))
	}
	p.buffer = text
	vector.CutText(texts, string(text), ends)
	return texts
}
