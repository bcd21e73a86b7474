package tuple

import (
	"github.com/ogham-db/ogham/internal/sketch/internal/wire"
	"github.com/ogham-db/ogham/internal/sketch/kmv"
)

// An image starts with a 1, version, family, layout, flags, width, the seed's hash (2 bytes) and theta
// (8 bytes). A compact image with entries goes on with their count (padded to 8 bytes), the hashes and
// the rows. An updatable one has 16 bytes of sizes, then whole hash tables. A union wraps an updatable one.
const (
	serialVersion = 1
	family        = 9

	layoutUpdatable = 2
	layoutCompact   = 3
	layoutUnion     = 4

	flagEmpty      = 4
	flagHasEntries = 8
)

// AppendBinary appends the compact form.
func (s *Sketch) AppendBinary(dst []byte) ([]byte, error) {
	var flags uint8
	if s.IsEmpty() {
		flags = flagEmpty
	} else if len(s.Hashes) > 0 {
		flags = flagHasEntries
	}
	dst = append(dst, 1, serialVersion, family, layoutCompact, flags, uint8(s.Width))
	dst = wire.Append(wire.Append(dst, uint16(kmv.SeedHash)), s.Theta)
	if flags == flagHasEntries {
		dst = wire.Append(dst, uint64(len(s.Hashes)))
		dst = wire.Append(wire.Append(dst, s.Hashes...), s.Values...)
	}
	return dst, nil
}

type header struct {
	layout, flags, width uint8
	seedHash, theta      uint64
}

func readHeader(r *wire.Reader) header {
	r.Uint8()
	r.Expect("serial version", serialVersion)
	r.Expect("family", family)
	return header{r.Uint8(), r.Uint8(), r.Uint8(), r.Uint(2), r.Uint(8)}
}

// Decode reads a compact, updatable or union image.
func Decode(data []byte) (*Sketch, error) {
	r := wire.NewReader(Name, data)
	h := readHeader(r)
	if h.layout == layoutUnion {
		unionTheta := h.theta
		h = readHeader(r)
		h.theta = min(h.theta, unionTheta)
	}
	count, width := 0, int(h.width)
	switch {
	case h.layout != layoutCompact && h.layout != layoutUpdatable || width > MaxWidth:
		return nil, r.Fail("it is not a tuple sketch of doubles")
	case h.flags&flagEmpty != 0:
		h.theta = kmv.MaxTheta
	case h.seedHash != kmv.SeedHash:
		return nil, r.Fail("it was made with a hash seed other than the default")
	case h.flags&flagHasEntries == 0:
	case h.layout == layoutCompact:
		count = int(uint32(r.Uint(8)))
	default:
		r.Uint8()
		count = 1 << min(r.Uint8(), 31)
		r.Bytes(14)
	}
	hashes, values := wire.Slice[uint64](r, count), wire.Slice[float64](r, count*width)
	if r.Err() != nil {
		return nil, r.Err()
	}
	sample, err := kmv.NewSample(h.theta, hashes, width, values)
	if err != nil {
		return nil, r.Fail("%v", err)
	}
	return &Sketch{sample}, nil
}
