package types

import "encoding/binary"

// These test text eight bytes at a time.

const (
	eachByte = 0x0101010101010101
	topBits  = 0x80 * eachByte
)

// FirstWord returns the first eight bytes of text, in one load.
func FirstWord(text string) uint64 { return binary.LittleEndian.Uint64([]byte(text[:8])) }

// IsASCII reports whether each byte of text is a character.
func IsASCII(text string) bool {
	var seen uint64
	if len(text) < 8 {
		for i := range len(text) {
			seen |= uint64(text[i])
		}
	} else {
		for seen = FirstWord(text[len(text)-8:]); len(text) > 8; text = text[8:] {
			seen |= FirstWord(text)
		}
	}
	return seen&topBits == 0
}

// IsPlain reports whether text is ASCII without control characters, double quotes or one further byte: a backslash
// for what JSON need not escape, a comma for what CSV need not quote.
func IsPlain(text string, further byte) bool {
	if len(text) < 8 {
		for i := range len(text) {
			if c := text[i]; c-' ' >= 0x80-' ' || c == '"' || c == further {
				return false
			}
		}
		return true
	}
	// Among ASCII bytes, a subtraction sets a top bit only if some byte is below what is taken off.
	others := uint64(further) * eachByte
	special := func(word uint64) uint64 {
		return word | (word - ' '*eachByte) | (word ^ '"'*eachByte - eachByte) | (word ^ others - eachByte)
	}
	seen := special(FirstWord(text[len(text)-8:]))
	for ; len(text) > 8; text = text[8:] {
		seen |= special(FirstWord(text))
	}
	return seen&topBits == 0
}
