package parquet

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unsafe"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// cursor walks one column of a row group. An entry is a value, a null or an empty list. After an error,
// which it keeps, it gives only nulls.
type cursor struct {
	*column
	pages parquet.Pages
	err   error

	page               parquet.Page
	data               encoding.Values
	definition, repeat []byte // the entries' levels; empty where the schema has none
	entry, entries     int
	value              int // the next of the page's values
	dictionary         *vector.Listed

	// Values that were converted ahead, for boxing one by one.
	ahead   *vector.Vector
	aheadAt int
}

func (c *cursor) close() {
	parquet.Release(c.page)
	c.pages.Close()
}

// fill makes sure that the page has an entry left, and reports whether the column has.
func (c *cursor) fill() bool {
	for c.entry == c.entries && c.err == nil {
		parquet.Release(c.page)
		page, err := c.pages.ReadPage()
		if c.page = page; err != nil {
			if c.page = nil; err != io.EOF { //nolint:errorlint // a wrapped one is a failure
				c.err = err
			}
			return false
		}
		c.data, c.definition, c.repeat = page.Data(), page.DefinitionLevels(), page.RepetitionLevels()
		c.entry, c.entries, c.value, c.ahead = 0, int(page.NumValues()), 0, nil
		if dictionary := page.Dictionary(); dictionary != nil && c.dictionary == nil {
			c.readDictionary(dictionary)
		}
	}
	return c.err == nil
}

// need is fill where the column must go on.
func (c *cursor) need() bool {
	if !c.fill() && c.err == nil {
		c.err = errTooFewValues
	}
	return c.err == nil
}

func (c *cursor) readDictionary(dictionary parquet.Dictionary) {
	values := vector.Of(c.of)
	if dictionary.Len() > 0 {
		data := dictionary.Page().Data()
		// A domain must outlive the library's buffers.
		if data.Kind() == encoding.ByteArray {
			bytes, offsets := data.ByteArray()
			data = encoding.ByteArrayValues(slices.Clone(bytes), offsets)
		} else if data.Kind() == encoding.FixedLenByteArray {
			bytes, size := data.FixedLenByteArray()
			data = encoding.FixedLenByteArrayValues(slices.Clone(bytes), size)
		}
		values, c.err = c.convert(nil, data, 0, dictionary.Len())
	}
	c.dictionary = &vector.Listed{Values: values}
}

// take returns the page's next values, which last until the next page.
func (c *cursor) take(a *vector.Arena, count int) *vector.Vector {
	from := c.value
	if c.value += count; count == 0 || c.of == types.Null {
		return a.Flat(c.of, 0)
	}
	if c.page.Dictionary() == nil {
		var values *vector.Vector
		if values, c.err = c.convert(a, c.data, from, from+count); c.err != nil {
			return a.Flat(c.of, 0)
		}
		return values
	}
	codes := unsafe.Slice((*uint32)(unsafe.Pointer(&c.data.Int32()[from : from+count][0])), count)
	if int(slices.Max(codes)) >= c.dictionary.Size() {
		c.err = errors.New("a page refers to a value that its dictionary lacks")
		return a.Flat(c.of, 0)
	}
	if c.dictionary.Type() == types.String {
		return a.Coded(c.dictionary, codes)
	}
	return c.dictionary.Values.Take(a, codes)
}

// flatRows reads rows of a top-level column of scalars, which the page must have.
func (c *cursor) flatRows(a *vector.Arena, count int) ([]uint32, *vector.Vector) {
	from := c.entry
	switch c.entry += count; {
	case c.of == types.Null:
		return []uint32{}, a.Flat(c.of, 0)
	case len(c.definition) == 0 || !slices.Contains(c.definition[from:c.entry], 0):
		return nil, c.take(a, count)
	}
	rows, present := a.Codes(count), 0
	for row, level := range c.definition[from:c.entry] {
		rows[present] = uint32(row)
		present += int(level & 1)
	}
	return rows[:present], c.take(a, present)
}

// defines reports whether the next entry reaches a definition level.
func (c *cursor) defines(level int) bool {
	return c.need() && (level == 0 || int(c.definition[c.entry]) >= level)
}

// continues reports whether the next entry is a further element of the list at a repetition level.
func (c *cursor) continues(level int) bool { return c.fill() && int(c.repeat[c.entry]) >= level }

func (c *cursor) skip() {
	if c.need() {
		c.entry++
	}
}

// box reads an entry that is a value, into memory of its own.
func (c *cursor) box() any {
	if c.skip(); c.err != nil || c.of == types.Null {
		return nil
	}
	if c.ahead == nil || c.aheadAt == c.ahead.Len {
		const valuesAhead = 256
		left := int(c.page.NumValues()-c.page.NumNulls()) - c.value
		if c.ahead, c.aheadAt = c.take(nil, min(left, valuesAhead)).Flatten(nil), 0; c.err != nil {
			return nil
		}
	}
	c.aheadAt++
	switch at := c.aheadAt - 1; c.ahead.Type {
	case types.Boolean:
		return c.ahead.Longs[at] != 0
	case types.String:
		return strings.Clone(c.ahead.Strings[at])
	default:
		return c.ahead.Value(at)
	}
}
