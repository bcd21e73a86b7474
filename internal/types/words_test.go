package types

import (
	"bytes"
	"testing"
)

func TestWordsFindEveryByteAtEveryPlace(t *testing.T) {
	for length := 1; length <= 25; length++ {
		for at := range length {
			for c := range 256 {
				text := bytes.Repeat([]byte{"a !#]~"[c%6]}, length)
				text[at] = byte(c)
				if got := IsASCII(string(text)); got != (c < 0x80) {
					t.Fatalf("IsASCII(%q) is %v", text, got)
				}
				for _, further := range []byte{'\\', ','} {
					if got := IsPlain(string(text), further); got != (c >= ' ' && c < 0x80 && c != '"' && byte(c) != further) {
						t.Fatalf("IsPlain(%q, %q) is %v", text, further, got)
					}
				}
			}
		}
	}
}
