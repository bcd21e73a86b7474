package segment

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Shard says that a segment holds only rows whose values in some columns have a certain hash.
type Shard struct {
	Columns types.Schema `json:"columns"`
	Count   int          `json:"count"`
	Number  int          `json:"number"`
}

// NumbersOf returns the shard of each of some rows, given as the shard's columns. Catalogs rely on its never changing.
func (s *Shard) NumbersOf(a *vector.Arena, rows vector.Batch) []int64 {
	numbers := a.Longs(rows.Len)
	rows = rows.Flatten(a)
	var key []byte
	for row := range numbers {
		key = key[:0]
		for _, column := range rows.Columns {
			switch layout := column.Type.Layout(); {
			case column.IsNull(row):
			case layout == types.Longs:
				key = binary.LittleEndian.AppendUint64(key, uint64(column.Longs[row]))
			case layout == types.Strings:
				key = append(key, column.Strings[row]...)
			default: // nothing is looked up by these
				key = types.AppendKey(key, column.Value(row))
			}
			key = append(key, 0)
		}
		numbers[row] = int64(xxh3.Hash(key) % uint64(s.Count))
	}
	return numbers
}
