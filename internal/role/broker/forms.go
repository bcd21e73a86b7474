package broker

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/wide"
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

// HasOnlyNumbers implements native.Runner. It notes the answer for other servers.
func (s *snapshot) HasOnlyNumbers(field wide.Field) (bool, error) {
	options, err := s.broker.sqlOptions(nil, false)
	if err != nil {
		return false, err
	}
	_, others, err := (&runner{snapshot: s, options: options}).ask(field.OtherTextSQL())
	if err != nil || len(others) > 0 {
		return false, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.planned.OnlyNumbers = append(s.planned.OnlyNumbers, field)
	return true, nil
}
