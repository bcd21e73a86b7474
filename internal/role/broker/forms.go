package broker

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/binder"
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

// hasOnlyNumbers returns binder.Options.HasOnlyNumbers. It asks once about each field, and notes the answer for other servers.
func (s *snapshot) hasOnlyNumbers() func(binder.StoredField) (bool, error) {
	known := map[binder.StoredField]bool{}
	return func(field binder.StoredField) (bool, error) {
		if only, asked := known[field]; asked {
			return only, nil
		}
		options, err := s.broker.sqlOptions(nil, false)
		if err != nil {
			return false, err
		}
		_, others, err := (&runner{snapshot: s, options: options}).ask(field.OtherTextSQL())
		if known[field] = err == nil && len(others) == 0; known[field] {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.planned.OnlyNumbers = append(s.planned.OnlyNumbers, field)
		}
		return known[field], err
	}
}
