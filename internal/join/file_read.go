package join

import (
	"hash/crc32"
	"math/bits"
	"os"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
)

// visitor takes flat rows, which last only for the call.
type visitor = func(*vector.Arena, vector.Batch) error

// block is an entry of a state file's index.
type block struct {
	offset, sizeBytes int64
	rows              int
	checksum          uint32
	times             chrono.Interval
	picked            uint64 // a bit for each row that is wanted, if its time is
}

// fileReader reads one state file after another, in memory that it reuses.
type fileReader struct {
	file    *os.File
	key     string
	columns int
	blocks  []block

	index, packed, plain []byte
}

func (r *fileReader) damaged() error {
	return errs.New(errs.Corrupt, "the pipeline's state file %s is damaged", r.key)
}

func (r *fileReader) readAt(buffer []byte, offset, sizeBytes int64) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], int(sizeBytes))[:sizeBytes]
	if _, err := r.file.ReadAt(buffer, offset); err != nil {
		return nil, errs.New(errs.Corrupt, "the pipeline's state file %s cannot be read: %w", r.key, err)
	}
	return buffer, nil
}

// choose lists the blocks that may have rows within an interval and, unless keys is nil, with one of those.
func (r *fileReader) choose(stored metadata.StateFile, l layout, within chrono.Interval, keys *keySet) (err error) {
	const checkedBytes = 8 // of the trailer
	if r.index, err = r.readAt(r.index, stored.SizeBytes-trailerBytes, trailerBytes); err != nil {
		return err
	}
	indexBytes, checksum := int64(little.Uint32(r.index)), little.Uint32(r.index[checkedBytes:])
	if r.columns = int(little.Uint32(r.index[4:])); little.Uint32(r.index[12:]) != formatVersion || indexBytes+trailerBytes > stored.SizeBytes {
		return r.damaged() // a newer release's checkpoint was refused before this
	}
	if r.index, err = r.readAt(r.index, stored.SizeBytes-trailerBytes-indexBytes, indexBytes+checkedBytes); err != nil {
		return err
	}
	if crc32.Checksum(r.index, castagnoli) != checksum || r.columns > len(l.columns) {
		return r.damaged()
	}
	r.blocks = r.blocks[:0]
	for rest, offset := r.index[:indexBytes], int64(0); len(rest) >= entryBytes; {
		b := block{offset: offset, sizeBytes: int64(little.Uint32(rest)), rows: int(little.Uint32(rest[4:])), checksum: little.Uint32(rest[8:])}
		b.times, b.picked = chrono.Interval{Start: int64(little.Uint64(rest[12:])), End: int64(little.Uint64(rest[20:])) + 1}, 1<<b.rows-1
		var hashes []byte
		if rest, offset = rest[entryBytes:], offset+b.sizeBytes; l.key != nil {
			if len(rest) < b.rows*hashBytes {
				return r.damaged()
			}
			hashes, rest = rest[:b.rows*hashBytes], rest[b.rows*hashBytes:]
		}
		if !b.times.Overlaps(within) {
			continue
		}
		if keys != nil {
			b.picked = keys.among(hashes)
		}
		if b.picked != 0 {
			r.blocks = append(r.blocks, b)
		}
	}
	return nil
}

// read passes on the wanted rows of the chosen blocks.
func (r *fileReader) read(l layout, within chrono.Interval, to *gatherer) (err error) {
	// Blocks are fetched together where that wastes little.
	const mostBytes, gapBytes = 256 << 10, 4 << 10
	for rest := r.blocks; len(rest) > 0; {
		from, end, count := rest[0].offset, rest[0].offset+rest[0].sizeBytes, 1
		for ; count < len(rest) && rest[count].offset-end <= gapBytes && end-from < mostBytes; count++ {
			end = rest[count].offset + rest[count].sizeBytes
		}
		if r.packed, err = r.readAt(r.packed, from, end-from); err != nil {
			return err
		}
		for _, b := range rest[:count] {
			rows, err := r.decode(to.arena, l, b, r.packed[b.offset-from:][:b.sizeBytes], within)
			if err == nil {
				err = to.add(rows, len(r.plain))
			}
			if err != nil {
				return err
			}
		}
		rest = rest[count:]
	}
	return nil
}

func (r *fileReader) decode(a *vector.Arena, l layout, b block, packed []byte, within chrono.Interval) (rows vector.Batch, err error) {
	if crc32.Checksum(packed, castagnoli) != b.checksum {
		return rows, r.damaged()
	}
	if r.plain, err = s2.Decode(r.plain[:cap(r.plain)], packed); err == nil {
		rows, err = vector.DecodeBatch(a, r.plain, l.columns[:r.columns])
	}
	if err != nil || rows.Len != b.rows {
		return rows, r.damaged()
	}
	for _, added := range l.columns[r.columns:] {
		rows.Columns = append(rows.Columns, vector.Constant(added, nil, rows.Len))
	}
	for row := 0; row < rows.Len && !within.Covers(b.times); row++ {
		if !within.Contains(rows.Columns[timeAt].Longs[row]) {
			b.picked &^= 1 << row
		}
	}
	if bits.OnesCount64(b.picked) == rows.Len {
		return rows, nil
	}
	return rows.Take(a, vector.Mask{b.picked}.Rows(a)), nil
}

// gatherer makes batches of the rows of many blocks.
type gatherer struct {
	layout
	arena *vector.Arena
	visit visitor

	pieces             []vector.Batch
	rows, decodedBytes int
}

func (g *gatherer) add(rows vector.Batch, decodedBytes int) error {
	const mostBytes = 1 << 20
	if rows.Len > 0 {
		g.pieces = append(g.pieces, rows)
	}
	if g.rows, g.decodedBytes = g.rows+rows.Len, g.decodedBytes+decodedBytes; g.rows+blockRows > vector.BatchRows || g.decodedBytes > mostBytes {
		return g.flush()
	}
	return nil
}

func (g *gatherer) flush() error {
	defer g.arena.Reset()
	batch, pieces := vector.Batch{Len: g.rows, Columns: g.arena.Vectors(len(g.columns))}, g.pieces
	if g.pieces, g.rows, g.decodedBytes = g.pieces[:0], 0, 0; batch.Len == 0 {
		return nil
	}
	parts := g.arena.Vectors(len(pieces))
	for i, t := range g.columns {
		for at, piece := range pieces {
			parts[at] = piece.Columns[i]
		}
		batch.Columns[i] = vector.Concat(g.arena, t, parts)
	}
	return g.visit(g.arena, batch)
}
