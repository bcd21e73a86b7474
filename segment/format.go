package segment

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/segment/encoding"
)

// FormatVersion is the version of the files that Seal writes, and the newest that Open reads.
const FormatVersion = 1

// Limits on one segment.
const (
	MaxRows          = 1 << 30
	MaxElements      = 1 << 31 // in all lists at one path
	MaxBlockElements = 1 << 26 // in the lists that one block has at one path
)

const (
	magic        = "OGHAMSEG"
	headerBytes  = len(magic) + 4
	trailerBytes = 4 + 4 + len(magic) // the footer's length and checksum
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// sectionKind says what a section holds. Readers skip kinds that they do not know, so new kinds must be optional.
type sectionKind uint32

const (
	sectionCodes sectionKind = iota + 1
	sectionNumbers
	sectionLinear
	sectionDictionary
	sectionLengths
	sectionBitmaps
	sectionFilter
	sectionLongs
)

// section is a checksummed range of a file.
type section struct {
	kind              sectionKind
	offset, sizeBytes int
	checksum          uint32
}

// footer is the directory of a file.
type footer struct {
	rows     int
	times    chrono.Interval
	schema   types.Schema
	parts    []*part
	sections []section // about the whole file
}

func appendHeader(dst []byte) []byte {
	return binary.LittleEndian.AppendUint32(append(dst, magic...), FormatVersion)
}

// bytes returns the footer and the trailer after it.
func (f *footer) bytes() []byte {
	dst := binary.AppendVarint(binary.AppendVarint(encoding.AppendInt(nil, f.rows), f.times.Start), f.times.End)
	dst = encoding.AppendInt(dst, len(f.schema))
	for _, field := range f.schema {
		dst = encoding.AppendText(encoding.AppendText(dst, field.Name), field.Type.String())
	}
	dst = encoding.AppendInt(dst, len(f.parts))
	for _, p := range f.parts {
		dst = encoding.AppendInt(dst, len(p.path))
		for _, name := range p.path {
			dst = encoding.AppendText(dst, name)
		}
		dst = appendSections(encoding.AppendText(encoding.AppendInt(dst, p.role), p.typ.String()), p.sections)
	}
	dst = appendSections(dst, f.sections)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(dst)))
	return append(binary.LittleEndian.AppendUint32(dst, checksum(dst)), magic...)
}

func appendSections(dst []byte, sections []section) []byte {
	dst = encoding.AppendInt(dst, len(sections))
	for _, s := range sections {
		dst = encoding.AppendInt(encoding.AppendInt(encoding.AppendInt(dst, s.kind), s.offset), s.sizeBytes)
		dst = encoding.AppendInt(dst, s.checksum)
	}
	return dst
}

func damaged(name, format string, args ...any) error {
	return errs.New(errs.Corrupt, "%s is damaged: "+format, append([]any{name}, args...)...)
}

// readFooter checks a file's frame and reads its directory. Name is for errors.
func readFooter(name string, data []byte) (*footer, error) {
	if len(data) < headerBytes+trailerBytes || string(data[:len(magic)]) != magic {
		return nil, damaged(name, "it does not start as a segment does")
	}
	switch version := binary.LittleEndian.Uint32(data[len(magic):]); {
	case version > FormatVersion:
		return nil, errs.New(errs.Unsupported, "%s has format version %d, and this release reads up to version %d; upgrade Ogham", name, version, FormatVersion)
	case version == 0:
		return nil, damaged(name, "it has no format version")
	}
	end := len(data) - trailerBytes
	start := end - int(binary.LittleEndian.Uint32(data[end:]))
	if string(data[len(data)-len(magic):]) != magic || start < headerBytes {
		return nil, damaged(name, "it does not end as a segment does, so it may have been cut short")
	}
	if checksum(data[start:end+4]) != binary.LittleEndian.Uint32(data[end+4:]) {
		return nil, damaged(name, "its footer fails its checksum")
	}
	c := encoding.NewCursor(data[start:end])
	f := parseFooter(&c, start)
	if c.Failed() {
		return nil, damaged(name, "its footer is not well formed")
	}
	return f, nil
}

func parseFooter(c *encoding.Cursor, sectionsEnd int) *footer {
	f := &footer{rows: c.Int(MaxRows), times: chrono.Interval{Start: c.Varint(), End: c.Varint()}}
	for count := c.Count(); count > 0 && !c.Failed(); count-- {
		f.schema = append(f.schema, types.Field{Name: c.Text(), Type: parseType(c)})
	}
	c.Require(len(f.schema) > 0 && f.schema[0] == types.Field{Name: types.TimeColumn, Type: types.Timestamp})
	for count := c.Count(); count > 0 && !c.Failed(); count-- {
		p := &part{path: make([]string, c.Int(MaxPathDepth))}
		for i := range p.path {
			p.path[i] = c.Text()
		}
		p.role, p.typ, p.sections = role(c.Int(int(roleSpill))), parseType(c), parseSections(c, sectionsEnd)
		c.Require((p.role != roleValues || p.typ != types.Null) && (p.storage() != storeMarks || p.typ == types.Null))
		c.Require(len(p.path) > 0 || p.role == roleSpill)
		f.parts = append(f.parts, p)
	}
	f.sections = parseSections(c, sectionsEnd)
	return f
}

func parseType(c *encoding.Cursor) types.Type {
	t, err := types.Parse(c.Text())
	c.Require(err == nil)
	return t
}

func parseSections(c *encoding.Cursor, end int) (sections []section) {
	for count := c.Count(); count > 0 && !c.Failed(); count-- {
		s := section{kind: sectionKind(c.Uint32()), offset: c.Int(end)}
		s.sizeBytes, s.checksum = c.Int(end-s.offset), c.Uint32()
		sections = append(sections, s)
	}
	return sections
}
