package segment

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/dictionary"
	"github.com/ogham-db/ogham/segment/encoding"
	"github.com/ogham-db/ogham/segment/index"
)

// loader opens one part of a file. It checks all that reading will rely on, so that reading cannot fail.
type loader struct {
	name    string
	mapping *mapping
	part    *part
	unsound *atomic.Bool
}

func describePath(path []string) string { return "column [" + strings.Join(path, ".") + "]" }

func (l *loader) malformed() error {
	return damaged(l.name, "%s is not well formed", describePath(l.part.path))
}

func (l *loader) has(kind sectionKind) bool {
	return slices.ContainsFunc(l.part.sections, func(s section) bool { return s.kind == kind })
}

// loadSection checks a section's checksum and parses it.
func loadSection[T any](l *loader, kind sectionKind, parse func(data []byte) (T, bool)) (parsed T, err error) {
	for _, s := range l.part.sections {
		if s.kind != kind {
			continue
		}
		data := l.mapping.data[s.offset : s.offset+s.sizeBytes]
		if len(data) >= memory.HugePageBytes && l.mapping.isMapped { // only now, or reading a footer would fetch megabytes
			memory.AdviseHugePages(l.mapping.data)
		}
		if checksum(data) != s.checksum {
			l.unsound.Store(true)
			return parsed, damaged(l.name, "%s fails its checksum", describePath(l.part.path))
		}
		if parsed, ok := parse(data); ok {
			return parsed, nil
		}
	}
	return parsed, l.malformed()
}

func (f *File) loadPart(p *part) (s *stored, err error) {
	l := &loader{name: f.name, mapping: f.mapping.Load(), part: p, unsound: &f.unsound}
	if l.mapping == nil {
		return nil, f.closed()
	}
	s = &stored{kind: p.kind, rows: f.rows, owner: l.mapping, damaged: l.malformed}
	count := s.rows
	if s.hasLengths() {
		if count, err = l.loadLengths(s); err != nil {
			return nil, err
		}
	}
	if err := l.loadValues(s, count); err != nil {
		return nil, err
	}
	if slices.Equal(p.path, []string{types.TimeColumn}) && s.hasNulls() {
		return nil, l.malformed()
	}
	if l.has(sectionBitmaps) {
		s.bitmaps = sync.OnceValues(func() (*index.Bitmaps, error) {
			return loadSection(l, sectionBitmaps, func(data []byte) (*index.Bitmaps, bool) { return index.OpenBitmaps(data, s.rows) })
		})
	}
	return s.withColumn(), nil
}

func (l *loader) loadLengths(s *stored) (elements int, err error) {
	s.lengths, err = loadSection(l, sectionLengths, func(data []byte) (encoding.Codes, bool) {
		return encoding.OpenCodes(data, s.rows, MaxBlockElements+2)
	})
	if err != nil {
		return 0, err
	}
	a := vector.NewArena()
	defer a.Release()
	for b := range s.lengths.Blocks {
		for len(s.starts) <= int(b.Number) {
			s.starts = append(s.starts, uint32(elements))
		}
		a.Reset()
		count := elementCount(s.lengths.Read(a, int(b.Number), nil))
		if elements += count; count > MaxBlockElements || elements > MaxElements {
			return 0, l.malformed()
		}
	}
	return elements, nil
}

func (l *loader) loadValues(s *stored, count int) (err error) {
	size, element := 2, s.typ.Element() // marks have codes zero and one
	switch storage := s.storage(); {
	case storage == storeNumbers && l.has(sectionNumbers):
		s.numbers, err = loadSection(l, sectionNumbers, func(data []byte) (encoding.Numbers, bool) { return encoding.OpenNumbers(data, count, element) })
		return err
	case element == types.Long && l.has(sectionLongs):
		s.domain, err = loadSection(l, sectionLongs, func(data []byte) (*dictionary.Longs, bool) { return dictionary.OpenLongs(data, count, l.mapping) })
	case storage == storeNumbers:
		s.domain, err = loadSection(l, sectionLinear, func(data []byte) (*vector.Linear, bool) { return encoding.OpenLinear(data, element) })
	case storage != storeMarks:
		s.domain, err = loadSection(l, sectionDictionary, func(data []byte) (*dictionary.Sealed, bool) { return dictionary.Open(data, l.mapping) })
	}
	if err != nil {
		return err
	}
	if s.domain != nil {
		size = s.domain.Size()
	}
	if s.readType().Kind() == types.KindSketch && size > 1 {
		if _, ok := decodeBoxed(s.typ, s.domain.Decode(nil, []uint32{1}).Strings[0]); !ok {
			return errs.New(errs.Corrupt, "%s has sketches in %s that this release cannot read as [%s]", l.name, describePath(l.part.path), s.typ.SketchName())
		}
	}
	s.codes, err = loadSection(l, sectionCodes, func(data []byte) (encoding.Codes, bool) { return encoding.OpenCodes(data, count, size) })
	return err
}

// hasNulls reports whether any row is null.
func (s *stored) hasNulls() bool {
	stream := s.rowStream()
	for b := range stream.Blocks {
		if b.HasNulls {
			return true
		}
	}
	return stream.Len()*vector.BatchRows < s.rows
}
