package eval

import "github.com/ogham-db/ogham/internal/vector"

// Source is stored rows whose columns are read only if they are needed. Columns go by position.
type Source interface {
	// Read returns the selected rows, or all if selected is nil.
	Read(a *vector.Arena, column int, selected *vector.Selection) (*vector.Vector, error)
	Bounds(column int) Bounds
	// Match adds to dst the rows whose code is in [low, high]. The column's Bounds have a Domain.
	Match(a *vector.Arena, dst vector.Mask, column int, low, high uint32) error
	// Missed is told when a condition on a column alone was tested on so many rows, and none passed.
	Missed(column, rows int)
}

// Bounds is what is known of a column without reading it.
type Bounds struct {
	// With a Domain, Low and High bound its codes, and Expected is as in a Vector.
	Domain   vector.Domain
	Expected int
	// Ranged means that they bound the sort keys of numbers instead; Low is above High if all rows are null.
	Ranged    bool
	HasNulls  bool
	Low, High int64
}

// Frame is the rows that expressions are being evaluated on. One goroutine uses it at a time.
type Frame struct {
	arena   *vector.Arena
	rows    int
	columns []*vector.Vector // nil where not yet read
	results []sharedResult
	// flat is the latest column that was decoded, which the next expression often wants too.
	flat, flatOf *vector.Vector

	// Columns come from the source, for a frame that has one, and else from the parent.
	source   Source
	known    []knownBounds
	parent   *Frame
	selected vector.Selection // the parent's rows that this frame has
	child    *Frame           // reused, since only one narrower frame is in use at a time
	inner    *Frame           // likewise, for around
	// careful is set once evaluating unwanted rows has failed, so that nested retries do not multiply.
	careful bool
}

type knownBounds struct {
	Bounds
	valid bool
	// decidedBy is the latest test of the column, and verdict what it made of the bounds.
	decidedBy *columnTest
	verdict   verdict
}

func frameOf(a *vector.Arena, batch vector.Batch) *Frame {
	return &Frame{arena: a, rows: batch.Len, columns: batch.Columns}
}

// Reset points the frame at all rows of a source.
func (f *Frame) Reset(a *vector.Arena, source Source, rows, columns int) {
	f.arena, f.source, f.rows, f.columns, f.careful = a, source, rows, a.Vectors(columns), false
	clear(f.columns)
	f.results, f.flat, f.flatOf = f.results[:0], nil, nil
	if source != nil {
		f.known = append(f.known[:0], make([]knownBounds, columns)...)
	}
}

// around returns a frame of one column. It lasts until around is called on f again.
func (f *Frame) around(v *vector.Vector) *Frame {
	if f.inner == nil {
		f.inner = new(Frame)
	}
	f.inner.Reset(f.arena, nil, v.Len, 1)
	f.inner.columns[0] = v
	return f.inner
}

// Only returns a frame of some rows, or of all if the mask is nil.
func (f *Frame) Only(rows vector.Mask) *Frame {
	if rows == nil {
		return f
	}
	return f.narrow(rows)
}

// narrow returns a frame of some rows. It lasts until narrow is called on f again.
func (f *Frame) narrow(rows vector.Mask) *Frame {
	selected := vector.Select(rows)
	if selected.Count == f.rows {
		return f
	}
	if f.child == nil {
		f.child = &Frame{parent: f}
	}
	f.child.Reset(f.arena, nil, selected.Count, len(f.columns))
	f.child.selected, f.child.careful = selected, f.careful
	return f.child
}

// widen turns a mask over a narrowed frame's rows into one over those of f.
func (f *Frame) widen(narrowed *Frame, mask vector.Mask) vector.Mask {
	if narrowed == f {
		return mask
	}
	wide, rows := f.arena.Mask(f.rows), narrowed.selected.Rows(f.arena)
	for row := range mask.All() {
		wide.Set(int(rows[row]))
	}
	return wide
}

func (f *Frame) column(position int) (v *vector.Vector, err error) {
	switch {
	case f.columns[position] != nil:
		return f.columns[position], nil
	case f.source != nil:
		v, err = f.source.Read(f.arena, position, nil)
	case f.parent.stored(position):
		v, err = f.parent.source.Read(f.arena, position, &f.selected)
	default:
		if v, err = f.parent.column(position); err == nil {
			v = v.Filter(f.arena, &f.selected)
		}
	}
	f.columns[position] = v
	return v, err
}

// decoded returns one of the frame's columns flat, except for documents, which kernels may not need whole.
func (f *Frame) decoded(v *vector.Vector) *vector.Vector {
	if _, isDocuments := v.Domain.(vector.Documents); isDocuments {
		return v
	}
	if f.flatOf != v {
		f.flat, f.flatOf = v.Flatten(f.arena), v
	}
	return f.flat
}

// stored reports whether a column is still only in the frame's own source.
func (f *Frame) stored(position int) bool { return f.source != nil && f.columns[position] == nil }

func (f *Frame) bounds(position int) Bounds {
	v := f.columns[position]
	switch {
	case v != nil && v.Domain != nil:
		return Bounds{Domain: v.Domain, Expected: v.Expected, Low: int64(v.Low), High: int64(v.High)}
	case f.source != nil:
		if known := &f.known[position]; !known.valid {
			known.Bounds, known.valid = f.source.Bounds(position), true
		}
		return f.known[position].Bounds
	case f.parent != nil:
		bounds := f.parent.bounds(position)
		bounds.Expected = bounds.Expected * f.rows / f.parent.rows
		return bounds
	}
	return Bounds{}
}

// restrict narrows a mask to within, unless that is nil.
func restrict(mask, within vector.Mask) vector.Mask {
	if within != nil {
		mask.And(within)
	}
	return mask
}

// all returns a copy of within, or all rows if it is nil.
func (f *Frame) all(within vector.Mask) vector.Mask {
	return restrict(f.arena.FullMask(f.rows), within)
}

// evalWhere evaluates v for at least the wanted rows, and so that no other row can make it fail.
// The result has a row for each row of the returned frame.
func (f *Frame) evalWhere(v value, wanted vector.Mask) (*Frame, *vector.Vector, error) {
	_, isColumn := v.(columnValue)
	_, isLiteral := v.(literalValue)
	if wanted == nil || isColumn || isLiteral || !f.careful && 2*wanted.Count() > f.rows {
		// Picking rows out costs more than evaluating a few too many, and few expressions ever fail.
		if result, err := v.eval(f); err == nil || wanted == nil {
			return f, result, err
		}
		f.careful = true
	}
	narrowed := f.narrow(wanted)
	result, err := v.eval(narrowed)
	return narrowed, result, err
}

// matchWhere is evalWhere for a function that tests every row of a frame.
func (f *Frame) matchWhere(within vector.Mask, matchAll func(*Frame) (vector.Mask, error)) (vector.Mask, error) {
	if within == nil || !f.careful && 4*within.Count() > f.rows {
		mask, err := matchAll(f)
		if err == nil {
			return restrict(mask, within), nil
		}
		if within == nil {
			return nil, err
		}
		f.careful = true
	}
	narrowed := f.narrow(within)
	mask, err := matchAll(narrowed)
	if err != nil {
		return nil, err
	}
	return f.widen(narrowed, mask), nil
}
