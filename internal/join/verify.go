package join

import (
	"hash/crc32"
	"math"
	"os"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

// VerifyFile checks every checksum of a state file, or of a local copy.
func VerifyFile(path string, stored metadata.StateFile) (err error) {
	r := &fileReader{key: stored.Key}
	if r.file, err = os.Open(path); err != nil {
		return err
	}
	defer r.file.Close()
	// Only its pipeline knows whether the index has hashes, but only the right reading accounts for every row.
	anyColumns := make([]types.Type, math.MaxUint16)
	for _, key := range []*eval.Program{nil, new(eval.Program)} {
		if err = r.choose(stored, layout{anyColumns, key}, chrono.Eternity, nil); err == nil && r.choseAll(stored) {
			return r.checkBlocks()
		}
	}
	return r.damaged()
}

func (r *fileReader) choseAll(stored metadata.StateFile) bool {
	var rows, sizeBytes int64
	for _, b := range r.blocks {
		rows, sizeBytes = rows+int64(b.rows), sizeBytes+b.sizeBytes
	}
	return rows == stored.Rows && sizeBytes < stored.SizeBytes
}

func (r *fileReader) checkBlocks() (err error) {
	for _, b := range r.blocks {
		if r.packed, err = r.readAt(r.packed, b.offset, b.sizeBytes); err != nil {
			return err
		}
		if crc32.Checksum(r.packed, castagnoli) != b.checksum {
			return r.damaged()
		}
	}
	return nil
}
