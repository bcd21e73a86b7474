package standing

import (
	"bytes"
	"strconv"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// MaxRows is the most rows that a snapshot, or a result that is kept, may have.
const MaxRows = 100_000

var errTooManyRows = errs.New(errs.ResourceLimit, "a standing query's answer may have at most %d rows; "+
	"narrow it, add ORDER BY and LIMIT, or for a filter's new rows alone set the context key [liveHistory] to false", MaxRows)

// change is what a client does to its rows: remove some, set others by key, and then put all in order.
type change struct {
	keys   []int64
	rows   [][]byte // as JSON
	remove []int64
	order  []int64 // nil if rows stay where they are, and new ones go last
}

func (c change) empty() bool { return len(c.keys)+len(c.remove)+len(c.order) == 0 }

// encode returns the members of a JSON object.
func (c change) encode(at clock) []byte {
	const keyBytes, fixedBytes = 8, 64
	size := fixedBytes + keyBytes*(len(c.keys)+len(c.remove)+len(c.order))
	for _, row := range c.rows {
		size += len(row) + 1
	}
	text := make([]byte, 0, size)
	if at.step > 0 {
		text = append(chrono.AppendISO(append(text, `"now":"`...), at.nowMillis, chrono.UTC), `",`...)
	}
	text = append(appendKeys(append(text, `"keys":`...), c.keys), `,"rows":[`...)
	for i, row := range c.rows {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, row...)
	}
	if text = append(text, ']'); len(c.remove) > 0 {
		text = appendKeys(append(text, `,"remove":`...), c.remove)
	}
	if len(c.order) > 0 {
		text = appendKeys(append(text, `,"order":`...), c.order)
	}
	return text
}

func appendKeys(text []byte, keys []int64) []byte {
	text = append(text, '[')
	for i, key := range keys {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, key, 10)
	}
	return append(text, ']')
}

// appendPrinted adds a batch's rows as JSON. Columns beyond the schema's are left out.
func (r *Request) appendPrinted(rows [][]byte, columns types.Schema, a *vector.Arena, batch vector.Batch) [][]byte {
	batch.Columns = batch.Columns[:len(columns)]
	for line := range bytes.Lines(r.Print(columns, a, batch)) {
		rows = append(rows, line[:len(line)-1])
	}
	return rows
}
