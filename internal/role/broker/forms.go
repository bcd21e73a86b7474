package broker

import (
	"slices"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

// formsFrom returns the table's plan.Table.Forms.
func (t *storedTable) formsFrom(history *metadata.PathHistory) func(string) types.Forms {
	return func(path string) types.Forms {
		forms := history.Forms(path)
		for _, live := range t.live {
			for _, part := range live.parts {
				forms |= part.Forms.At(path)
			}
		}
		if forms != 0 && slices.ContainsFunc(t.segments, func(s *metadata.Segment) bool { return s.Summary.Paths == nil }) {
			return 0 // a segment whose paths are not known may have others
		}
		return forms
	}
}
