package segment

import (
	"weak"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// isListedText reports whether a vector is codes of text without nulls, from a list that is short enough
// for a recoder to pay.
func isListedText(v *vector.Vector) bool {
	const mostEntriesPerRow = 32
	listed, ok := v.Domain.(*vector.Listed)
	return ok && v.Type == types.String && listed.Values.Nulls == nil && listed.Size() <= mostEntriesPerRow*v.Len
}

// recoder turns the codes of an input's own dictionary into a part's, so that each entry is interned only once.
type recoder struct {
	from  weak.Pointer[vector.Listed]
	codes []uint32 // zero until a row has had the entry
}

func (g *growingPart) recode(s *scratch, codes []uint32, values *vector.Vector) {
	listed, r := values.Domain.(*vector.Listed), &g.recoder
	if r.from.Value() != listed {
		r.from, r.codes = weak.Make(listed), append(r.codes[:0], make([]uint32, listed.Size())...)
	}
	given, missed := values.Codes[:values.Len], s.Mask(values.Len)
	kernel.Gather32(codes, r.codes, given)
	if kernel.MatchRange(missed, codes, 0, 0); !missed.Any() {
		return
	}
	rows := missed.Rows(&s.Arena)
	texts, found := s.Strings(len(rows)), s.Codes(len(rows))
	for i, row := range rows {
		texts[i] = listed.Values.Strings[given[row]]
	}
	g.dictionary.Intern(&s.interner, found, texts)
	for i, row := range rows {
		codes[row], r.codes[given[row]] = found[i], found[i]
	}
}
