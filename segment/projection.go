package segment

import (
	"fmt"
	"slices"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/segment/encoding"
)

// sectionProjection is the only kind of section about a whole file.
const sectionProjection sectionKind = 32

// Projection is a rollup of a segment's rows, kept inside its file as a segment of its own.
type Projection struct {
	// Definition says how it was made, in terms that this package does not read.
	Definition []byte
	// Inputs lists the columns that it was made from, with the types that they were read as.
	Inputs types.Schema
	// File is its bytes, for Seal. Rows is the same opened, from Projections.
	File []byte
	Rows Reader
}

// Projected is a Reader that may have projections.
type Projected interface {
	Projections() ([]Projection, error)
}

func (p Projection) section() []byte {
	dst := encoding.AppendInt(encoding.AppendText(nil, string(p.Definition)), len(p.Inputs))
	for _, field := range p.Inputs {
		dst = encoding.AppendText(encoding.AppendText(dst, field.Name), field.Type.String())
	}
	return append(encoding.AppendInt(dst, len(p.File)), p.File...)
}

// Projections implements Projected. It checks them when it is first called.
func (f *File) Projections() ([]Projection, error) {
	if len(f.footer.sections) == 0 {
		return nil, nil
	}
	if opened := f.projections.Load(); opened != nil {
		return *opened, nil
	}
	m := f.mapping.Load()
	if m == nil {
		return nil, f.closed()
	}
	var projections []Projection
	for i, s := range f.footer.sections {
		if s.kind != sectionProjection {
			continue
		}
		p, err := openProjection(fmt.Sprintf("projection %d of %s", i+1, f.name), m, s)
		if err != nil {
			f.unsound.Store(true)
			return nil, err
		}
		projections = append(projections, p)
	}
	f.projections.Store(&projections)
	return projections, nil
}

func openProjection(name string, m *mapping, s section) (p Projection, err error) {
	data := m.data[s.offset:][:s.sizeBytes]
	if checksum(data) != s.checksum {
		return p, damaged(name, "it fails its checksum")
	}
	c := encoding.NewCursor(data)
	p.Definition = []byte(c.Text())
	for count := c.Count(); count > 0 && !c.Failed(); count-- {
		p.Inputs = append(p.Inputs, types.Field{Name: c.Text(), Type: parseType(&c)})
	}
	nested := c.Bytes(c.Count())
	if c.Failed() {
		return p, damaged(name, "it is not well formed")
	}
	p.Rows, err = open(name, &mapping{data: slices.Clip(nested), within: m})
	return p, err
}
