// Package theta is the Apache DataSketches theta sketch, for distinct counts of sets and of their
// unions, intersections and differences. Package kmv does the arithmetic; this is its format.
package theta

import (
	"github.com/ogham-db/ogham/internal/sketch/internal/wire"
	"github.com/ogham-db/ogham/internal/sketch/kmv"
)

// Name is Druid's name for the complex type.
const Name = "thetaSketch"

// Sketch is a sample whose hashes carry no numbers.
type Sketch struct{ kmv.Sample }

// Name returns the complex type's name.
func (s *Sketch) Name() string { return Name }

// String summarises the sketch for a person.
func (s *Sketch) String() string { return s.Summary("Theta sketch") }

// An image starts with 1 to 4 words of 8 bytes. The first holds their number, version, family, two
// sizes, flags and the seed's hash; the second the count of hashes; the third theta; the fourth a
// union's own theta. The hashes follow, as a list or, in an updatable image, a hash table.
// Version 4 has no count word, and packs the gaps between hashes.
const (
	plainVersion      = 3
	compressedVersion = 4

	familyAlpha   = 1
	familyCompact = 3
	familyUnion   = 4

	flagEmpty    = 4
	flagsCompact = 2 | 8 | 16 // read-only, compact, ordered
	flagSingle   = 32
)

// AppendBinary appends the ordered compact form of version 3, which every reader knows.
func (s *Sketch) AppendBinary(dst []byte) ([]byte, error) {
	words, flags := uint8(2), uint8(flagsCompact)
	switch {
	case s.Theta < kmv.MaxTheta:
		words = 3
	case len(s.Hashes) == 0:
		words, flags = 1, flags|flagEmpty
	case len(s.Hashes) == 1:
		words, flags = 1, flags|flagSingle
	}
	dst = wire.Append(append(dst, words, plainVersion, familyCompact, 0, 0, flags), uint16(kmv.SeedHash))
	if words > 1 {
		dst = wire.Append(wire.Append(dst, uint32(len(s.Hashes))), float32(1))
	}
	if words > 2 {
		dst = wire.Append(dst, s.Theta)
	}
	return wire.Append(dst, s.Hashes...), nil
}

// Decode reads a compact, updatable or union image of serial version 1 to 4.
func Decode(data []byte) (*Sketch, error) {
	r := wire.NewReader(Name, data)
	words, version, family := r.Uint8()&0x3f, r.Uint8(), r.Uint8()
	gapBits, size, flags, seedHash := r.Uint8(), r.Uint8(), r.Uint8(), r.Uint(2)
	switch {
	case version < 1 || version > compressedVersion:
		return nil, r.Fail("its serial version is %d, not 1 to %d", version, compressedVersion)
	case family < familyAlpha || family > familyUnion:
		return nil, r.Fail("its family is %d, not %d to %d", family, familyAlpha, familyUnion)
	case words < 1 || words > 4 || r.Err() != nil:
		return nil, r.Fail("its header is damaged")
	case version >= plainVersion && flags&flagEmpty != 0 && family != familyUnion,
		version < compressedVersion && words == 1 && r.Len() == 0 && flags&flagSingle == 0:
		return &Sketch{kmv.Sample{Theta: kmv.MaxTheta}}, nil
	case version > 1 && seedHash != kmv.SeedHash:
		return nil, r.Fail("it was made with a hash seed other than the default")
	}

	theta, count := uint64(kmv.MaxTheta), 1
	if version < compressedVersion && words > 1 {
		count = int(uint32(r.Uint(8)))
		words--
	}
	for range words - 1 {
		theta = min(theta, r.Uint(8))
	}
	var hashes []uint64
	switch {
	case version == compressedVersion:
		hashes = unpackGaps(r, int(uint32(r.Uint(int(size)))), int(gapBits))
	case family == familyCompact:
		hashes = wire.Slice[uint64](r, count)
	default:
		hashes = wire.Slice[uint64](r, 1<<min(size, 31))
	}
	sample, err := kmv.NewSample(theta, hashes, 0, nil)
	if err != nil {
		return nil, r.Fail("%v", err)
	}
	return &Sketch{sample}, r.Err()
}

// unpackGaps sums count gaps of gapBits each, packed from the most significant bit.
func unpackGaps(r *wire.Reader, count, gapBits int) []uint64 {
	packed := r.Bytes((count*gapBits + 7) / 8)
	if gapBits < 1 || gapBits > 63 || r.Err() != nil {
		_ = r.Fail("its header is damaged")
		return nil
	}
	hashes := make([]uint64, count)
	var hash uint64
	for i := range hashes {
		var gap uint64
		for at, end := i*gapBits, (i+1)*gapBits; at < end; {
			take := min(8-at%8, end-at)
			gap = gap<<take | uint64(packed[at/8]<<(at%8)>>(8-take))
			at += take
		}
		hash += gap
		hashes[i] = hash
	}
	return hashes
}
