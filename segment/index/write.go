package index

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/radix"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/encoding"
)

// What RareValues indexes. Shares are divisors of the number of rows, and an indexed row takes about two bytes.
const (
	leastRows      = 1 << 16 // fewer are scanned in microseconds
	mostCodes      = 256
	rareShare      = 256
	allowanceShare = 128
	sampleEvery    = 16 // blocks
)

// AllValues returns the bytes of an index of every code but null.
func AllValues(stream *encoding.Codes) ([]byte, error) {
	return write(collect(stream, nil), true)
}

// RareValues returns the bytes of an index of the rarest codes in a small domain, as many as fit a small
// allowance, or nil if there are none.
func RareValues(stream *encoding.Codes, domainSize int) ([]byte, error) {
	if stream.Rows < leastRows || domainSize > mostCodes || stream.Len() < sampleEvery {
		return nil, nil
	}
	a := vector.NewArena()
	defer a.Release()
	counts := make([]int, domainSize)
	for block := 0; block*vector.BatchRows < stream.Rows; block += sampleEvery {
		a.Reset()
		for _, code := range stream.Read(a, block, nil) {
			counts[code] += sampleEvery
		}
	}
	candidates := rarest(counts, stream.Rows)
	if !candidates.Any() {
		return nil, nil
	}
	// The sample may have missed a burst, so choose again among the candidates, from their true counts.
	items := collect(stream, candidates)
	for code := range counts {
		if counts[code] = stream.Rows; candidates.Has(code) {
			counts[code] = 0
		}
	}
	for _, item := range items {
		counts[item.Key()]++
	}
	chosen := rarest(counts, stream.Rows)
	if items = slices.DeleteFunc(items, func(item radix.Item) bool { return !chosen.Has(int(item.Key())) }); len(items) == 0 {
		return nil, nil
	}
	return write(items, false)
}

func rarest(counts []int, rows int) vector.Mask {
	codes := (*vector.Arena)(nil).Sequence(1, len(counts)-1)
	slices.SortStableFunc(codes, func(a, b uint32) int { return cmp.Compare(counts[a], counts[b]) })
	chosen, allowance := make(vector.Mask, vector.MaskWords(len(counts))), rows/allowanceShare
	for _, code := range codes {
		if allowance -= counts[code]; allowance < 0 || counts[code] > rows/rareShare {
			break
		}
		chosen.Set(int(code))
	}
	return chosen
}

// collect lists the rows that have a wanted code (any but null, if wanted is nil), keyed by code.
func collect(stream *encoding.Codes, wanted vector.Mask) []radix.Item {
	a := vector.NewArena()
	defer a.Release()
	var items []radix.Item
	for b := range stream.Blocks {
		a.Reset()
		block := int(b.Number)
		codes, matches := stream.Read(a, block, nil), stream.Present(a, block)
		if wanted != nil {
			kernel.MatchSet(matches, codes, wanted)
		}
		for _, row := range matches.Rows(a) {
			item := radix.Item{Ref: uint32(block*vector.BatchRows) + row}
			item.SetKey(uint64(codes[row]))
			items = append(items, item)
		}
	}
	return items
}

func write(items []radix.Item, complete bool) ([]byte, error) {
	radix.Sort(items, make([]radix.Item, len(items)))
	var directory []byte
	var data bytes.Buffer
	var rows []uint32
	codes, previous := 0, 0
	for ; len(items) > 0; codes++ {
		code, start := items[0].Key(), data.Len()
		for rows = rows[:0]; len(items) > 0 && items[0].Key() == code; items = items[1:] {
			rows = append(rows, items[0].Ref)
		}
		if err := writeRows(&data, rows); err != nil {
			return nil, err
		}
		directory = encoding.AppendInt(encoding.AppendInt(encoding.AppendInt(directory, int(code)-previous-1), len(rows)), data.Len()-start)
		previous = int(code)
	}
	header := []byte{0}
	if complete {
		header[0] = 1
	}
	return slices.Concat(encoding.AppendInt(header, codes), directory, data.Bytes()), nil
}

func writeRows(dst *bytes.Buffer, rows []uint32) error {
	if len(rows) > mostListedRows {
		bitmap := roaring.BitmapOf(rows...)
		bitmap.RunOptimize()
		_, err := bitmap.WriteTo(dst)
		return err
	}
	previous := uint32(0)
	for _, row := range rows {
		dst.Write(encoding.AppendInt(dst.AvailableBuffer(), row-previous))
		previous = row
	}
	return nil
}
