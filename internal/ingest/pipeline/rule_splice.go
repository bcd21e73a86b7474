package pipeline

import (
	"slices"

	"github.com/ogham-db/ogham/internal/ingest/format"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/sql"
)

// splicer writes events by copying the bytes that were sent, with new strings in place of those that rules changed.
// It leaves out every event that changed in any other way, or whose bytes hold something that the rules did not see.
// It is told of one batch at a time, and a nil one notes nothing.
type splicer struct {
	data  []byte
	spans []format.Span
	anew  vector.Mask // the rows that cannot be copied

	splices []splice // the first is unused, so that zero ends a list
	firsts  []uint32 // of each row's splices, which are linked in order of place
}

type splice struct {
	from, to int
	text     string
	next     uint32
}

// start comes before the rules are applied.
func (p *splicer) start(s *shaper, parser *format.Parser, data []byte) {
	p.data, p.spans, p.anew = data, parser.Spans(), s.arena.Mask(s.rows)
	p.splices, p.firsts = append(p.splices[:0], splice{}), s.arena.Codes(s.rows)
	clear(p.firsts)
	for _, row := range parser.Lossy() {
		if int(row) < s.rows {
			p.anew.Set(int(row))
		}
	}
	for _, c := range s.columns {
		for i, leaf := range c.leaves {
			if t := leaf.Values.Type; t == types.JSON || t.Element() == types.Double && t.IsList() {
				p.reshape(s.rowsWith(c.leaves[i : i+1]))
			}
		}
	}
}

// finish comes after the rules are applied.
func (p *splicer) finish(s *shaper) {
	for _, r := range s.states {
		if r.action != sql.MaskText && r.action != sql.HashText {
			p.reshape(r.matched)
		}
	}
	p.anew.AndNot(s.dropped)
}

func (p *splicer) reshape(rows vector.Mask) {
	if p != nil {
		p.anew.Or(rows)
	}
}

func (p *splicer) reshapeRow(row uint32) {
	if p != nil {
		p.anew.Set(int(row))
	}
}

// replace notes a new text for a string, which is given as the parser gave it.
func (p *splicer) replace(row uint32, given, text string) {
	if p == nil {
		return
	}
	from, to, found := format.PlaceOfText(p.data, p.spans[row], given)
	if !found {
		p.reshapeRow(row)
		return
	}
	p.splices = slices.Grow(p.splices, 1) // so that the link stays where it is
	link := &p.firsts[row]
	for *link != 0 && p.splices[*link].from < from {
		link = &p.splices[*link].next
	}
	p.splices = append(p.splices, splice{from, to, text, *link})
	*link = uint32(len(p.splices) - 1)
}

func (p *splicer) appendRow(dst []byte, row int) []byte {
	done := p.spans[row].From
	for at := p.firsts[row]; at != 0; at = p.splices[at].next {
		s := &p.splices[at]
		dst, done = types.AppendJSONString(append(dst, p.data[done:s.from]...), s.text), s.to
	}
	return append(dst, p.data[done:p.spans[row].To]...)
}
