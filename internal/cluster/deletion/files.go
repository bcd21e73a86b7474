// Package deletion keeps the rows that have been deleted from segments, in modification files in deep storage.
//
// A commit writes one file, with an entry for each segment that it touches. An entry lists all of the segment's
// deleted rows, so a reader needs only the last. docs/segment-format.md describes the bytes.
package deletion

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment/rowset"
)

const (
	magic         = "OGHAMDEL"
	formatVersion = 1
	checksumBytes = 4

	maxFetches      = 16 // at a time, for one call
	cacheEntryBytes = 512
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Files reads and writes modification files, and caches their entries. It is safe for concurrent use.
type Files struct {
	Store *deepstore.Store

	entries memory.Shelf
}

func appendEntry(file []byte, rows *rowset.Set) []byte {
	start := len(file)
	file = append(append(append(file, magic...), formatVersion), rows.Bytes()...)
	return binary.LittleEndian.AppendUint32(file, crc32.Checksum(file[start:], castagnoli))
}

var errDamaged = errs.New(errs.Corrupt, "the file is damaged")

func parseEntry(entry []byte) (*rowset.Set, error) {
	end := len(entry) - checksumBytes
	switch {
	case end <= len(magic) || !bytes.HasPrefix(entry, []byte(magic)) ||
		binary.LittleEndian.Uint32(entry[end:]) != crc32.Checksum(entry[:end], castagnoli):
		return nil, errDamaged
	case entry[len(magic)] > formatVersion:
		return nil, errs.New(errs.Unsupported, "the file's format is version %d, and this release reads up to version %d; use a newer release",
			entry[len(magic)], formatVersion)
	}
	return rowset.Parse(entry[len(magic)+1 : end])
}

func (f *Files) cached(at *metadata.Deletions) *atomic.Pointer[rowset.Set] {
	return memory.Keep(&f.entries, *at, func() *atomic.Pointer[rowset.Set] { return new(atomic.Pointer[rowset.Set]) })
}

func (f *Files) keep(at *metadata.Deletions, rows *rowset.Set) {
	f.cached(at).Store(rows)
	f.entries.Weigh(*at, cacheEntryBytes+rows.SizeBytes())
}

// Read returns a segment's deleted rows. Nil has none.
func (f *Files) Read(ctx context.Context, at *metadata.Deletions) (rows *rowset.Set, err error) {
	if at == nil {
		return nil, nil
	}
	if rows = f.cached(at).Load(); rows != nil {
		return rows, nil
	}
	if rows, err = Fetch(ctx, f.Store, at); err != nil {
		f.entries.Drop(*at)
		return nil, fmt.Errorf("cannot read which rows are deleted from [%s]: %w", at.Key, err)
	}
	f.keep(at, rows)
	return rows, nil
}

// Fetch reads an entry from deep storage, past any cache.
func Fetch(ctx context.Context, store *deepstore.Store, at *metadata.Deletions) (rows *rowset.Set, err error) {
	entry, err := store.ReadRange(ctx, at.Key, at.Offset, at.SizeBytes)
	if errs.KindOf(err) == errs.NotFound {
		err = serving.ErrMissing
	} else if err == nil {
		rows, err = parseEntry(entry)
	}
	if err == nil && rows.Count() != at.Rows {
		err = errDamaged
	}
	return rows, err
}

// ReadAll returns the deleted rows of each of some segments.
func (f *Files) ReadAll(ctx context.Context, segments []*metadata.Segment) ([]*rowset.Set, error) {
	sets := make([]*rowset.Set, len(segments))
	var fetches errgroup.Group
	fetches.SetLimit(maxFetches)
	for i, s := range segments {
		if s.Deleted == nil {
			continue
		}
		if sets[i] = f.cached(s.Deleted).Load(); sets[i] == nil {
			fetches.Go(func() (err error) {
				sets[i], err = f.Read(ctx, s.Deleted)
				return err
			})
		}
	}
	return sets, fetches.Wait()
}
