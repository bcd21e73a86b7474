package kernel

import "bytes"

// Index returns the offset of the first needle in haystack, or -1, as bytes.Index does.
func Index(haystack, needle []byte) int {
	return bytes.Index(haystack, needle)
}
