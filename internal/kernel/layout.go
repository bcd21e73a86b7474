package kernel

// A layout tells the assembly how to spread packed values of one width over vector lanes.
// The generator addresses its fields by their order, in steps of 64 bytes.
type layout struct {
	// For 32-bit lanes: the four bytes that each lane takes, and the bits to drop from them.
	// AVX2 shuffles within halves, so its upper half is loaded from byte width/2.
	bytes512, bytes256 [64]byte
	shifts             [16]uint32

	// For AVX-512's 8-bit lanes (widths to 8) or 16-bit lanes (to 16): the eight bytes that
	// each 64-bit word takes, and the bit of that word at which each of its bytes starts.
	narrowBytes, narrowBits [64]byte

	// For AVX2's 16-bit lanes (widths to 8): the two bytes that each lane takes, and the
	// factor that moves its value to the top.
	pairBytes   [64]byte
	pairFactors [32]uint16
}

var layouts [33]layout

func init() {
	for width := 1; width <= 32; width++ {
		l := &layouts[width]
		laneBytes := (width + 7) / 8
		for i := range 64 {
			bit := i / 4 * width
			l.bytes512[i] = byte(bit/8 + i%4)
			l.bytes256[i] = l.bytes512[i] - byte(i/16*(width/2))
			l.shifts[i/4] = uint32(bit % 8)
			if width <= 16 {
				wordBit := i / 8 * (8 / laneBytes) * width
				l.narrowBytes[i] = byte(wordBit/8 + i%8)
				l.narrowBits[i] = byte(wordBit%8 + i%8/laneBytes*width + i%laneBytes*8)
			}
			if width <= 8 {
				l.pairBytes[i] = byte(i/2*width/8 + i%2)
				l.pairFactors[i/2] = 1 << (16 - width - i/2*width%8)
			}
		}
	}
}
