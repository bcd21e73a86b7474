package vector

import "github.com/ogham-db/ogham/internal/types"

// Coalescer puts small batches end to end, without decoding them. The zero value is empty.
type Coalescer struct {
	rows, batches int
	textBytes     int
	columns       []Vector
}

// Len returns the number of rows so far.
func (c *Coalescer) Len() int { return c.rows }

// Accepts reports whether a batch has only coded or plain values, in the forms of those before it.
func (c *Coalescer) Accepts(batch Batch) bool {
	for i, v := range batch.Columns {
		if c.rows > 0 && v.Domain != c.columns[i].Domain || v.Domain == nil && (v.Type.IsList() || v.Type.Layout() == types.Objects) {
			return false
		}
	}
	const mostTextBytes = 1 << 20
	return c.rows+batch.Len <= BatchRows && c.textBytes <= mostTextBytes
}

// Add copies in a batch that is accepted.
func (c *Coalescer) Add(a *Arena, batch Batch) {
	if c.columns == nil {
		c.columns = make([]Vector, len(batch.Columns))
	}
	for i, v := range batch.Columns {
		all := &c.columns[i]
		if c.rows == 0 {
			clear(all.Nulls)
			*all = Vector{
				Type: v.Type, Domain: v.Domain, Low: v.Low, High: v.High,
				Codes: all.Codes[:0], Longs: all.Longs[:0], Doubles: all.Doubles[:0], Strings: all.Strings[:0], Nulls: all.Nulls,
			}
		}
		if v.Domain != nil {
			all.Codes, all.Low, all.High = append(all.Codes, v.Codes...), min(all.Low, v.Low), max(all.High, v.High)
			all.Expected += v.Expected
			continue
		}
		v = v.Flatten(a)
		all.Longs, all.Doubles, all.Strings = append(all.Longs, v.Longs...), append(all.Doubles, v.Doubles...), append(all.Strings, v.Strings...)
		for _, text := range v.Strings {
			c.textBytes += len(text)
		}
		if v.Nulls != nil {
			all.Nulls = all.Nulls.Grown(BatchRows)
			all.Nulls.orAt(v.Nulls, c.rows)
		}
	}
	c.rows, c.batches = c.rows+batch.Len, c.batches+1
}

// Drain returns the rows so far, which last until more are added.
func (c *Coalescer) Drain(a *Arena) Batch {
	batch := Batch{Len: c.rows, Columns: a.Vectors(len(c.columns))}
	for i := range c.columns {
		all, v := &c.columns[i], a.Blank(c.columns[i].Type, c.rows)
		switch batch.Columns[i] = v; {
		case all.Domain != nil:
			v.Domain, v.Codes, v.Low, v.High, v.Expected = all.Domain, all.Codes, all.Low, all.High, all.Expected/c.batches
			continue
		case v.Type.Layout() == types.Longs:
			v.Longs = all.Longs
		case v.Type.Layout() == types.Doubles:
			v.Doubles = all.Doubles
		default:
			v.Strings = all.Strings
		}
		if all.Nulls.Any() {
			v.Nulls = all.Nulls[:MaskWords(c.rows)]
		}
	}
	c.rows, c.batches, c.textBytes = 0, 0, 0
	return batch
}
