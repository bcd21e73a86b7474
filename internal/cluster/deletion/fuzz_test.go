package deletion

import (
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/rowset"
)

// FuzzEntry gives any bytes a checksum that fits. What is accepted must be a sound set.
func FuzzEntry(f *testing.F) {
	f.Add(rowset.Of(1, 2, 3, 4, 5, 6, 70_000, 900_000).Bytes())
	f.Add(rowset.Of(7, 9).Bytes())
	f.Fuzz(func(t *testing.T, content []byte) {
		entry := append(append([]byte(magic), formatVersion), content...)
		rows, err := parseEntry(binary.LittleEndian.AppendUint32(entry, crc32.Checksum(entry, castagnoli)))
		if err != nil {
			if errs.KindOf(err) != errs.Corrupt {
				t.Error(err)
			}
			return
		}
		rowset.Shown(nil, 0, vector.BatchRows, rows)
		if again, err := parseEntry(appendEntry(nil, rows.With(0))); err != nil || again.Without(rows).Count() > 1 || rows.Without(again) != nil {
			t.Errorf("the set does not survive being written: %v", err)
		}
	})
}
