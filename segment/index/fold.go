package index

import (
	"encoding/binary"
	"unicode"
	"unicode/utf8"
)

// AppendFolded appends text in a form that is the same whatever its letter case. Bytes that are not UTF-8 stay.
func AppendFolded(dst []byte, text string) []byte {
	const dotAbove = '\u0307' // which the lower case of İ has after its i
	start := len(dst)
	if dst = append(dst, text...); LowerASCII(dst[start:]) {
		return dst
	}
	for dst = dst[:start]; text != ""; {
		r, size := utf8.DecodeRuneInString(text)
		switch r = unicode.ToLower(unicode.ToUpper(r)); {
		case r == utf8.RuneError:
			dst = append(dst, text[:size]...)
		case r == 'ß':
			dst = append(dst, "ss"...)
		case r != dotAbove:
			dst = utf8.AppendRune(dst, r)
		}
		text = text[size:]
	}
	return dst
}

// LowerASCII lowers A to Z in place, and reports whether all bytes are ASCII, in which case they are now folded.
func LowerASCII(text []byte) (allASCII bool) {
	const each, tops = 0x0101010101010101, 0x8080808080808080
	var seen uint64
	lower := func(word uint64) uint64 { // adding to a byte sets its top bit if it reaches a bound
		seen |= word
		return word | (word&^tops+each*(0x80-'A'))&^(word&^tops+each*(0x7f-'Z'))&^word&tops>>2
	}
	for ; len(text) >= 8; text = text[8:] {
		binary.LittleEndian.PutUint64(text, lower(binary.LittleEndian.Uint64(text)))
	}
	for i, c := range text {
		text[i] = byte(lower(uint64(c)))
	}
	return seen&tops == 0
}
