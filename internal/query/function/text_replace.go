package function

import (
	endian "encoding/binary"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
)

func bindReplace(c *call) (*expr.Expr, error) {
	old, _ := c.args[1].Value.(string)
	if replacement, isLiteral := c.args[2].Value.(string); isLiteral && len(old) == 1 && len(replacement) <= wordBytes {
		return c.apply(types.String, writer1(newByteMap(old, replacement).appendMapped))
	}
	return c.apply(types.String, writer3(appendReplaced))
}

func appendReplaced(dst []byte, text, old, replacement string) ([]byte, error) {
	for old != "" && len(dst) <= maxTextBytes {
		at := strings.Index(text, old)
		if at < 0 {
			break
		}
		dst, text = append(append(dst, text[:at]...), replacement...), text[at+len(old):]
	}
	return append(dst, text...), nil
}

const wordBytes = 8

// byteMap gives each byte up to a word of text, so that replacing one takes no search and no branch.
type byteMap struct {
	words [256]uint64
	sizes [256]uint8

	old, replacement string
}

func newByteMap(old, replacement string) *byteMap {
	m := &byteMap{old: old, replacement: replacement}
	for c := range m.words {
		m.words[c], m.sizes[c] = uint64(c), 1
	}
	m.words[old[0]], m.sizes[old[0]] = types.FirstWord(replacement+strings.Repeat(" ", wordBytes)), uint8(len(replacement))
	return m
}

func (m *byteMap) appendMapped(dst []byte, text string) ([]byte, error) {
	const longText = 64 // in which a search is likely to skip more than it costs
	if len(text) > longText {
		return appendReplaced(dst, text, m.old, m.replacement)
	}
	at := len(dst)
	dst = slices.Grow(dst, (len(text)+1)*wordBytes)
	dst = dst[:cap(dst)]
	for _, c := range []byte(text) {
		endian.LittleEndian.PutUint64(dst[at:at+wordBytes], m.words[c])
		at += int(m.sizes[c])
	}
	return dst[:at], nil
}
