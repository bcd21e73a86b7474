package kernel

import "bytes"

const (
	// probeBlock is how many starting offsets findProbesVectors tests at a time.
	probeBlock = 64
	// A false candidate costs the bytes compared plus missCost. When the total outruns the
	// progress by missAllowance, the text defeats the probes and bytes.Index takes over,
	// which bounds the worst case.
	missCost      = 16
	missAllowance = 4096
)

// Index returns the offset of the first needle in haystack, or -1, as bytes.Index does.
//
// It looks for three of the needle's bytes at once. Which are rare depends on the text,
// so it learns them: a byte that rules out a false candidate replaces the oldest probe.
func Index(haystack, needle []byte) int {
	if len(needle) < 2 || level.Load() == plain {
		return bytes.Index(haystack, needle)
	}
	starts := len(haystack) - len(needle) + 1
	a, b, c := len(needle)/2, 0, len(needle)-1
	at, wasted := 0, 0
	for starts-at >= probeBlock && wasted < at+missAllowance {
		at += findProbesVectors(starts-at, &haystack[at+a], &haystack[at+b], &haystack[at+c], needle[a], needle[b], needle[c])
		if at == starts {
			return -1
		}
		candidate := haystack[at : at+len(needle)]
		if bytes.Equal(candidate, needle) {
			return at
		}
		differs := 0
		for candidate[differs] == needle[differs] {
			differs++
		}
		a, b, c = b, c, differs
		wasted += differs + missCost
		at++
	}
	if i := bytes.Index(haystack[at:], needle); i >= 0 {
		return at + i
	}
	return -1
}
