package format

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// plainTextEnd finds the first quote, backslash, control character or byte outside ASCII.
// Near the end of the data it may stop sooner.
func plainTextEnd(data string, at int) int {
	for ; at+8 <= len(data); at += 8 {
		word := eightBytes(data, at)
		// Flipping one bit puts the quote next to the control characters, so that one subtraction finds them all.
		if marks := (word ^ 2*ones - 0x21*ones | (word ^ '\\'*ones - ones) | word) & topBits; marks != 0 {
			return at + firstMarked(marks)
		}
	}
	return at
}

// text reads a string. One with escapes is rewritten in the table's scratch memory.
func (j *jsonReader) text(at int) (string, int) {
	data, copiedFrom := j.data, len(j.scratch)
	start, pending := at+1, at+1
	for at = start; ; {
		at = plainTextEnd(data, at)
		switch c := peek(data, at); {
		case c == '"' && pending == start:
			return data[start:at], at + 1
		case c == '"':
			j.scratch = append(j.scratch, data[pending:at]...)
			return view(j.scratch[copiedFrom:]), at + 1
		case c == '\\':
			char, end := unescape(data, at)
			if end == failed {
				return "", j.fail(at, "not valid JSON: a backslash starts no known escape")
			}
			j.scratch = utf8.AppendRune(append(j.scratch, data[pending:at]...), char)
			at, pending = end, end
		case c >= utf8.RuneSelf:
			for peek(data, at) >= utf8.RuneSelf {
				_, size := utf8.DecodeRuneInString(data[at:])
				if size == 1 {
					return "", j.fail(at, notUTF8)
				}
				at += size
			}
		case c == '\n' || c == '\r' || at == len(data):
			return "", j.fail(at, "not valid JSON: a string has no closing quote")
		case c < ' ':
			return "", j.fail(at, "not valid JSON: a string holds a control character that is not escaped")
		default:
			at++
		}
	}
}

const notUTF8 = "the text is not valid UTF-8: save it as UTF-8, or load it with the format auto and its encoding (--encoding)"

// unescape reads the escape at a backslash. Half a surrogate pair gives the replacement character.
func unescape(data string, at int) (rune, int) {
	if short := strings.IndexByte(`"\/bfnrt`, peek(data, at+1)); short >= 0 {
		return rune("\"\\/\b\f\n\r\t"[short]), at + 2
	}
	char, ok := codeUnit(data, at)
	if !ok {
		return 0, failed
	}
	if utf16.IsSurrogate(char) {
		second, _ := codeUnit(data, at+6)
		if char = utf16.DecodeRune(char, second); char != utf8.RuneError {
			return char, at + 12
		}
	}
	return char, at + 6
}

func codeUnit(data string, at int) (rune, bool) {
	if at+6 > len(data) || data[at:at+2] != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(data[at+2:at+6], 16, 16)
	return rune(unit), err == nil
}
