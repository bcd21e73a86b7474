package format

import (
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// Rows is a batch of an input whose records have no bytes of their own to show.
type Rows struct {
	Count int
	First int64 // how many rows came before
	// Leaves are as a Parser's, except that a field whose only leaf is text may be coded.
	Leaves []segment.Leaf
	Faults []RowFault
}

// RowFault is why one of some Rows cannot be stored.
type RowFault struct {
	Row    int
	Reason string
}

// part is a piece of an input that can be read on its own, any number of times.
type part struct {
	sizeBytes int64
	read      func(a *vector.Arena, visit func(Rows) error) error
}

// partedFile is an input that describes itself, and so is not cut as bytes.
type partedFile interface {
	// next returns io.EOF after the last part.
	next() (part, error)
	io.Closer
}

// parts hands out a file's parts, and closes it once it has been let go and they have all been read.
type parts struct {
	file    partedFile
	peeked  *part
	holders atomic.Int64
}

func (p *parts) release() {
	if p.holders.Add(-1) == 0 {
		p.file.Close()
	}
}

var errSeenEnough = errors.New("seen enough")

// splitParts starts on a file, which it takes over.
func (f *Format) splitParts(file partedFile) (*Splitter, error) {
	s := &Splitter{format: f, parts: &parts{file: file}}
	s.parts.holders.Store(1)
	if s.time.Waived = f.guessed && slices.Equal(f.options.Timestamp.Columns, []string{"none"}); s.time.Waived || !f.guessed {
		return s, nil
	}
	var columns []candidate
	var count int
	first, err := file.next()
	if err == nil {
		s.parts.peeked = &first
		err = first.read(new(vector.Arena), func(rows Rows) error {
			columns, count = appendCandidates(nil, rows.Leaves), rows.Count
			return errSeenEnough
		})
	}
	if err == io.EOF || errors.Is(err, errSeenEnough) { //nolint:errorlint // a wrapped EOF is a failure
		s.time, err = f.guessTime(func(only string) ([]candidate, int) {
			return slices.DeleteFunc(slices.Clone(columns), func(c candidate) bool { return only != "" && c.name != only }), count
		})
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Splitter) nextPart(b *Block) (err error) {
	if peeked := s.parts.peeked; peeked != nil {
		b.part, s.parts.peeked = *peeked, nil
	} else if b.part, err = s.parts.file.next(); err != nil {
		return err
	}
	s.parts.holders.Add(1)
	b.Data = b.Data[:0]
	return nil
}

// HasParts reports whether blocks are read by ReadPart rather than by a Parser.
func (s *Splitter) HasParts() bool { return s.parts != nil }

// ReadPart reads a block of an input that HasParts, which must be done exactly once, and returns its size.
// The rows last only for the call of visit.
func (s *Splitter) ReadPart(b *Block, visit func(Rows) error) (sizeBytes int64, err error) {
	defer s.parts.release()
	a := vector.NewArena()
	defer a.Release()
	taken := b.part
	b.part = part{}
	return taken.sizeBytes, taken.read(a, func(rows Rows) error {
		timesToLongs(rows.Leaves, s.format.options.Timestamp.Columns, s.time.Name)
		return visit(rows)
	})
}

// Close lets the input go. Blocks that were handed out can still be read.
func (s *Splitter) Close() {
	if s.parts != nil {
		s.parts.release()
	}
}

// timesToLongs makes milliseconds of all typed times but the rows' own, which need no timestamp format.
func timesToLongs(leaves []segment.Leaf, timeColumns []string, found string) {
	for _, leaf := range leaves {
		if leaf.Values.Type == types.Timestamp && leaf.Path[0] != found && !slices.Contains(timeColumns, leaf.Path[0]) {
			leaf.Values.Type = types.Long
		}
	}
}
