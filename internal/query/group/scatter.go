package group

import (
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Scatter sorts rows into partitions by their keys, so that each partition can be grouped in a table small enough
// for the processor's cache. That beats one table once most rows would miss the cache there.
// One goroutine adds; several may then read different partitions.
type Scatter struct {
	// shared has the keys whose ids are kept in place of their values, and nil for the others.
	shared  []*Key
	columns []*vector.Vector // cut into chunks, each of which belongs to one partition
	chunks  [][]uint32       // for each partition, where its chunks start
	next    []scatterPlace   // for each partition
	used    uint32           // rows of the chunks handed out
}

// scatterPlace is where a partition's next row goes, and where its chunk ends.
type scatterPlace struct{ at, end uint32 }

// scatterChunkRows is no power of two. Partitions fill at one pace, so they would all write to the same few sets of the cache.
const scatterChunkRows = 1024 + 16

// ScatterBytesPerRow returns the memory that a row takes, text aside.
func ScatterBytesPerRow(columns []types.Type) (size int) {
	for _, t := range columns {
		if size += 8; t.Layout() > types.Doubles {
			size += 8
		}
	}
	return size
}

// NewScatter returns room for at least some rows, whose first columns are the keys. Lists are boxed, which is slow,
// and no key may be one. The number of partitions is a power of two.
func NewScatter(shared []*Key, columns []types.Type, partitions, rows int) *Scatter {
	s := &Scatter{shared: shared, chunks: make([][]uint32, partitions), next: make([]scatterPlace, partitions)}
	rows += vector.BatchRows + 2*partitions*scatterChunkRows
	for i, t := range columns {
		v := &vector.Vector{Type: t, Len: rows}
		switch {
		case i < len(shared) && shared[i] != nil:
			v.Codes = memory.Table[uint32](rows, rows)
		case t.Layout() == types.Longs:
			v.Longs = memory.Table[int64](rows, rows)
		case t.Layout() == types.Doubles:
			v.Doubles = memory.Table[float64](rows, rows)
		case t.Layout() == types.Strings:
			v.Strings = memory.Table[string](rows, rows)
		default:
			v.Objects = memory.Table[any](rows, rows)
		}
		s.columns = append(s.columns, v)
	}
	return s
}

// Full reports whether another batch might not fit.
func (s *Scatter) Full() bool {
	return int(s.used)+vector.BatchRows+len(s.next)*scatterChunkRows > s.columns[0].Len
}

// Add takes in a batch, and returns the size of the text and boxed values that it now keeps alive.
func (s *Scatter) Add(a *vector.Arena, batch vector.Batch) (keptBytes int) {
	hashes, sources := a.Longs(batch.Len), a.Vectors(len(s.columns))
	clear(hashes)
	for i, v := range batch.Columns {
		if i < len(s.shared) && s.shared[i] != nil {
			sources[i] = a.Blank(v.Type, v.Len)
			sources[i].Codes = s.shared[i].encode(a, v).Each(a)
		} else if sources[i] = v.Flatten(a); v.Type.IsList() {
			sources[i] = boxed(a, sources[i])
		}
		if i < len(s.shared) {
			kernel.Prefetch(sources[i].Strings)
			mixIn(a, hashes, sources[i])
		}
	}
	places := s.place(a, hashes)
	for i, v := range sources {
		dst := s.columns[i]
		scatter(dst.Codes, places, v.Codes)
		scatter(dst.Longs, places, v.Longs)
		scatter(dst.Doubles, places, v.Doubles)
		scatter(dst.Strings, places, v.Strings)
		scatter(dst.Objects, places, v.Objects)
		for row := range v.Nulls.All() {
			dst.SetNull(nil, int(places[row]))
		}
		if v.Strings != nil || v.Objects != nil {
			keptBytes += v.SizeBytes()
		}
	}
	return keptBytes
}

func boxed(a *vector.Arena, lists *vector.Vector) *vector.Vector {
	v := a.Flat(types.JSON, lists.Len)
	for row := range v.Objects {
		v.Objects[row] = lists.Value(row)
	}
	return v
}

// mixIn adds a key, flat or bare ids, to the rows' hashes. Only their highest bits are any good.
func mixIn(a *vector.Arena, hashes []int64, key *vector.Vector) {
	const multiplier = 0x5851f42d4c957f2d
	var words []int64
	switch layout := key.Type.Layout(); {
	case key.Codes != nil:
		for row, id := range key.Codes {
			hashes[row] = (hashes[row] + int64(id)) * multiplier
		}
		return
	case layout == types.Longs || layout == types.Doubles:
		if words = key.SortKeys(a); key.Nulls != nil {
			words = append(a.Longs(len(words))[:0], words...)
		}
		for row := range key.Nulls.All() {
			words[row] = 0
		}
	default:
		words = vector.HashRows(a, key.Len, []*vector.Vector{key}, -1)
	}
	for row, word := range words {
		hashes[row] = (hashes[row] + (word ^ word>>32)) * multiplier
	}
}

func (s *Scatter) place(a *vector.Arena, hashes []int64) []uint32 {
	places, next := a.Codes(len(hashes)), s.next
	for row, hash := range hashes {
		partition := uint64(hash) >> 32 * uint64(len(next)) >> 32
		place := &next[partition]
		if place.at == place.end {
			*place, s.used = scatterPlace{s.used, s.used + scatterChunkRows}, s.used+scatterChunkRows
			s.chunks[partition] = append(s.chunks[partition], place.at)
		}
		places[row] = place.at
		place.at++
	}
	return places
}

func scatter[T any](dst []T, places []uint32, values []T) {
	for i, value := range values {
		dst[places[i]] = value
	}
}

// Read gives a partition's rows, resetting the arena for each batch.
func (s *Scatter) Read(a *vector.Arena, partition int, visit func(*vector.Arena, vector.Batch) error) error {
	domains := make([]vector.Domain, len(s.shared))
	for i, key := range s.shared {
		if key != nil {
			domains[i] = key.dictionary.snapshot()
		}
	}
	chunks := s.chunks[partition]
	for i, start := range chunks {
		from, to := int(start), int(start)+scatterChunkRows
		if i == len(chunks)-1 {
			to = int(s.next[partition].at)
		}
		a.Reset()
		batch := vector.Batch{Len: to - from, Columns: a.Vectors(len(s.columns))}
		for c, v := range s.columns {
			switch {
			case v.Codes != nil:
				batch.Columns[c] = a.Coded(domains[c], v.Codes[from:to])
			case v.Type.IsList():
				batch.Columns[c] = vector.Of(v.Type, v.Objects[from:to]...)
			default:
				batch.Columns[c] = v.Slice(a, from, to)
				kernel.Prefetch(batch.Columns[c].Strings)
			}
		}
		if err := visit(a, batch); err != nil {
			return err
		}
	}
	return nil
}

// Reset drops all rows.
func (s *Scatter) Reset() {
	for _, v := range s.columns {
		v.Nulls = nil
		clear(v.Strings)
		clear(v.Objects)
	}
	clear(s.chunks)
	clear(s.next)
	s.used = 0
}
