package kernel

import (
	"bytes"
	"testing"
)

func TestIndex(t *testing.T) {
	eachTrial(t, func(c trial) {
		for _, letters := range []int{1, 2, 4, 256} {
			letter := func(int) byte { return byte(-c.IntN(letters)) }
			for _, size := range []int{0, 1, 2, 3, 4, 9, 33, 100} {
				haystack := fenced(c, generate(c.n+size, letter))
				absent := generate(size, letter)
				if size > 0 {
					absent[c.IntN(size)] = 1
				}
				for _, needle := range [][]byte{absent, generate(size, letter), haystack[c.n:], haystack[c.IntN(c.n+1):][:size]} {
					for _, text := range [][]byte{haystack, haystack[min(1, len(haystack)):], haystack[:c.n]} {
						if got, want := Index(text, needle), bytes.Index(text, needle); got != want {
							c.Fatalf("Index(%x, %x) = %d, want %d", text, needle, got, want)
						}
					}
				}
			}
		}
	})
}
