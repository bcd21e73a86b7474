package format

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/memory"
)

const (
	// blockBytes lets a block stay in the processor's cache from reading until its values are stored.
	blockBytes = 512 << 10
	// MaxRecordBytes is the size of the largest record in a file.
	MaxRecordBytes = 64 << 20
)

// Block is whole records of a file. Its memory is reused by the next call that is given it.
type Block struct {
	Data []byte
	From int  // where the records start, after any header
	Line int  // the number of the line that Data starts in
	Last bool // whether the file ends here

	part part // in place of all that, if the file HasParts
}

// Splitter cuts one file into blocks. One goroutine calls Next at a time; the other methods are always safe.
type Splitter struct {
	format *Format // never auto
	input  io.Reader
	head   []byte // the first bytes, up to and a little past any header
	from   int    // where the first record starts, until its block is handed out
	line   int
	rest   []byte // read, but not handed out
	ended  bool
	time   TimeColumn
	parts  *parts // in place of input, for a file that carries its own schema
}

// Split starts on a file, and reads its header. The splitter must be closed. The format auto works out here what the file holds.
func (f *Format) Split(r io.Reader) (*Splitter, error) {
	content, _ := r.(source.Content)
	buffered := bufio.NewReader(r)
	f, err := f.recognise(buffered)
	if err != nil {
		return nil, err
	}
	switch kind := kinds[f.spec.Type]; {
	case kind.open != nil:
		file, err := kind.open(f, content, buffered)
		if err != nil {
			return nil, err
		}
		return f.splitParts(file)
	case f.decodeMessage != nil:
		return &Splitter{format: f, input: buffered, line: 1}, nil
	}
	return f.splitText(buffered)
}

// recognise returns the binary format that auto finds a file to have, and otherwise the format as it is.
func (f *Format) recognise(r *bufio.Reader) (*Format, error) {
	const longestMagic = 8
	start, err := r.Peek(longestMagic)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped one is a failure
		return nil, err
	}
	for name, kind := range kinds {
		if f.spec.Type == "auto" && kind.magic != "" && bytes.HasPrefix(start, []byte(kind.magic)) {
			found := *f
			found.spec.Type, found.guessed = name, true
			return &found, nil
		}
	}
	return f, nil
}

func (f *Format) splitText(r io.Reader) (*Splitter, error) {
	input, err := decode(r, f.spec.Encoding)
	if err != nil {
		return nil, err
	}
	size := blockBytes
	if f.spec.Type == "auto" {
		size = sampleBytes
	}
	sample, err := io.ReadAll(io.LimitReader(input, int64(size)))
	if err != nil {
		return nil, err
	}
	s := &Splitter{format: f, input: io.MultiReader(bytes.NewReader(sample), input), line: 1}
	whole := len(sample) < size
	if f.spec.Type == "auto" {
		if s.format, s.time, err = f.guess(view(sample), whole); err != nil {
			return nil, err
		}
	}
	if s.from, err = s.format.NewParser().records.begin(view(sample)); err != nil {
		return nil, err
	}
	if s.from == len(sample) && !whole {
		return nil, errs.Invalid("the header, and the lines to skip, take more than %d bytes", size)
	}
	const enoughToTellAnArray = 1 << 10
	s.head = slices.Clone(sample[:min(s.from+enoughToTellAnArray, len(sample))])
	return s, nil
}

// decode gives UTF-8 without a byte-order mark. Text that is that already passes through untouched.
func decode(r io.Reader, name string) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	first, err := buffered.Peek(1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	declared := encoding.Nop
	if name != "" {
		if declared, err = htmlindex.Get(name); err != nil {
			return nil, errs.Invalid("unknown encoding [%s]; use a name such as utf-8, utf-16le, windows-1252 or shift_jis", name)
		}
	} else if len(first) == 0 || first[0] < byteOrderMark[0] {
		return buffered, nil
	}
	return transform.NewReader(buffered, unicode.BOMOverride(declared.NewDecoder())), nil
}

// NewParser returns a parser for the file's blocks.
func (s *Splitter) NewParser() *Parser {
	p := s.format.NewParser()
	p.Begin(0, s.head)
	return p
}

// Head returns the file's first bytes, for Parser.End.
func (s *Splitter) Head() []byte { return s.head }

// TimeColumn returns what the format auto found out about the file's times.
func (s *Splitter) TimeColumn() TimeColumn { return s.time }

// Next fills a block, or returns io.EOF after the last.
func (s *Splitter) Next(b *Block) error {
	if s.parts != nil {
		return s.nextPart(b)
	}
	if s.ended {
		return io.EOF
	}
	data, cut, mostBytes := append(b.Data[:0], s.rest...), 0, recordLimit()
	for size := len(data) + s.from + blockBytes; cut == 0 && !s.ended; size *= 2 {
		var err error
		if data, s.ended, err = fill(s.input, data, size); err != nil {
			return err
		}
		switch records := view(data[s.from:]); {
		case s.ended:
			cut = len(records)
		case len(records) < mostBytes:
			if cutRecords := kinds[s.format.spec.Type].cut; cutRecords != nil {
				cut = cutRecords(s.format, records)
			}
		default: // the record is probably malformed, and the parser will say how
			if cut = cutLines(records); cut == 0 || s.format.decodeMessage != nil {
				return errs.New(errs.ResourceLimit, "the record on line %d is longer than %d MB", s.line, mostBytes>>20)
			}
		}
	}
	*b = Block{Data: data[:s.from+cut], From: s.from, Line: s.line, Last: s.ended}
	s.rest = append(s.rest[:0], data[len(b.Data):]...)
	s.from, s.line = 0, s.line+CountLines(b.Data)
	return nil
}

// fill reads until data has a size or the input ends. Unlike io.ReadFull, it tells a plain end from a
// decompressor's unexpected one.
func fill(r io.Reader, data []byte, size int) (filled []byte, ended bool, err error) {
	data = slices.Grow(data, size-len(data))
	for len(data) < size && err == nil {
		var n int
		n, err = r.Read(data[len(data):size])
		data = data[:len(data)+n]
	}
	if err == io.EOF {
		return data, true, nil
	}
	return data, false, err
}

// recordLimit is the size of the largest record, or block of Avro, that the server has memory for.
func recordLimit() int { return min(MaxRecordBytes, memory.StepLimit()/2) }
