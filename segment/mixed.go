package segment

import (
	"maps"
	"math"
	"runtime"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/encoding"
)

// piece is values at one path, with the type that they arrived as. The pieces of a path share no row.
type piece struct {
	*stored
	path []string
	as   types.Type
	// A file's doubles make two pieces: the rows that these marks leave, and, as longs, those that they have.
	wholes *stored
	// without has the keys to leave out of a spill.
	without map[string]bool
}

// pieces opens groups of parts from partsUnder.
func (v *view) pieces(groups [][]*part) ([]piece, error) {
	var pieces []piece
	for _, parts := range groups {
		var wholes *stored
		first := len(pieces)
		common, _ := commonType(parts, v.isExact)
		for _, p := range parts {
			s, err := v.open(p)
			switch {
			case err != nil:
				return nil, err
			case p.role == roleWholes:
				wholes = s
			case p.role == roleValues && common == types.MultiString:
				pieces = append(pieces, piece{stored: s, path: p.path, as: common})
			default:
				pieces = append(pieces, piece{stored: s, path: p.path, as: p.readType()})
			}
		}
		for i := first; wholes != nil && i < len(pieces); i++ {
			if pieces[i].as == types.Double {
				pieces[i].wholes = wholes
				pieces = append(pieces, piece{stored: pieces[i].stored, path: pieces[i].path, as: types.Long, wholes: wholes})
			}
		}
	}
	return pieces, nil
}

// rowsIn returns the rows of a block, among those in within unless that is nil, that the piece has. It may be nil for none.
func (p *piece) rowsIn(a *vector.Arena, block int, within vector.Mask) vector.Mask {
	present := p.present(a, block)
	if present == nil {
		return nil
	}
	if within != nil {
		present.And(within)
	}
	if p.wholes != nil {
		if wholes := p.wholes.present(a, block); p.as == types.Double {
			present.AndNot(wholes)
		} else {
			present.And(a.CopyMask(wholes, selectedRows(p.rows, block, nil)))
		}
	}
	return present
}

// read returns those rows, and their values. Both are nil if there are none.
func (p *piece) read(a *vector.Arena, block int, within vector.Mask) ([]uint32, *vector.Vector) {
	selected := vector.Select(p.rowsIn(a, block, within))
	switch {
	case selected.Count == 0:
		return nil, nil
	case p.role == roleNulls:
		return selected.Rows(a), vector.Constant(types.Null, nil, selected.Count)
	}
	values := p.readAt(a, block, &selected)
	switch {
	case p.without != nil:
		return withoutKeys(a, selected.Rows(a), values.Objects, p.without)
	case values.Type == p.as:
	case p.wholes != nil:
		doubles := values.Flatten(a).Doubles
		values = a.Flat(types.Long, len(doubles))
		for i, whole := range doubles {
			values.Longs[i] = int64(whole)
		}
	default:
		values = convert(a, values, p.as)
	}
	return selected.Rows(a), values
}

// readAt leaves in the arena only what is in proportion to the rows, since thousands of sparse pieces may share it.
func (p *piece) readAt(a *vector.Arena, block int, selected *vector.Selection) *vector.Vector {
	if !selected.Sparse() {
		return p.column.Read(a, block, selected)
	}
	work := newScratch()
	defer work.release()
	scratch := &work.Arena
	if p.isNumbers() && !p.hasLengths() {
		defer runtime.KeepAlive(p.stored)
		rows, numbers := encoding.NumberCodec{Type: p.typ}.Decode(scratch, p.numbers.Find(block), p.numbers.BlockRows(block))
		if len(numbers) == selected.Count && rows != nil {
			values := a.Flat(p.typ, len(numbers))
			copy(words(values), numbers)
			return values
		}
	}
	own := vector.Selection{Mask: selected.Mask, Count: selected.Count} // it keeps what it works out
	return p.column.Read(scratch, block, &own).Take(a, scratch.Sequence(0, selected.Count))
}

// withValue puts a value at a path inside another, which it may change. Objects at the same path are merged.
func withValue(outer any, path []string, value any) any {
	object, isObject := outer.(map[string]any)
	if len(path) == 0 {
		if keys, isMore := value.(map[string]any); isMore && isObject {
			maps.Copy(object, keys)
			return object
		}
		return value
	}
	if !isObject {
		object = map[string]any{}
	}
	object[path[0]] = withValue(object[path[0]], path[1:], value)
	return object
}

// spilledColumn reads a path that was beyond the limits out of the objects that hold it.
type spilledColumn struct {
	objects Column
	path    []string
}

func (c *spilledColumn) Type() types.Type { return types.JSON }

func (c *spilledColumn) Read(a *vector.Arena, block int, selected *vector.Selection) *vector.Vector {
	values := c.objects.Read(a, block, selected).Objects
	for row := range values {
		for _, key := range c.path {
			object, _ := values[row].(map[string]any)
			values[row] = object[key]
		}
	}
	return fromBoxed(a, types.JSON, values)
}

// convertedColumn shows a snapshot's lists as the type that sealing will give them.
type convertedColumn struct {
	to     types.Type
	source Column
}

func (c *convertedColumn) Type() types.Type { return c.to }

func (c *convertedColumn) Read(a *vector.Arena, block int, selected *vector.Selection) *vector.Vector {
	return convert(a, c.source.Read(a, block, selected), c.to)
}

// widenedColumn shows a snapshot's longs and doubles as the doubles that sealing will make of them.
type widenedColumn struct{ longs, doubles *stored }

func (c *widenedColumn) Type() types.Type { return types.Double }

func (c *widenedColumn) Range(block int) (low, high int64, hasNulls bool) {
	low, high, hasNulls = c.doubles.numbers.Range(block)
	if least, greatest, someNull := c.longs.numbers.Range(block); least <= greatest {
		low, high = min(low, types.SortKey(float64(least))), max(high, types.SortKey(float64(greatest)))
		hasNulls = hasNulls && someNull
	}
	return low, high, hasNulls
}

func (c *widenedColumn) Read(a *vector.Arena, block int, selected *vector.Selection) *vector.Vector {
	v := c.doubles.column.Read(a, block, selected)
	if v.Nulls == nil || c.longs.numbers.Find(block) == nil {
		return v
	}
	longs := c.longs.column.Read(a, block, selected)
	widened := a.Doubles(v.Len)
	kernel.LongsToDoubles(widened, longs.Longs)
	kernel.Blend64(v.Doubles, widened, v.Nulls)
	if v.Nulls.And(a.CopyMask(longs.Nulls, v.Len)); !v.Nulls.Any() {
		v.Nulls = nil
	}
	return v
}

func fitsDouble(long int64) bool {
	double := float64(long)
	return double < math.MaxInt64 && int64(double) == long
}
