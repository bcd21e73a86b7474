package function

import (
	endian "encoding/binary"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

var (
	lowerKernel = changeCase('A', cases.Lower)
	upperKernel = changeCase('a', cases.Upper)
)

func init() {
	Text.define("LOWER", "lower", "value text", "The text in lower case.", func(c *call) (*expr.Expr, error) { return lower(c.args[0]), nil })
	Text.define("UPPER", "upper", "value text", "The text in upper case.", always(types.String, upperKernel))
}

func lower(e *expr.Expr) *expr.Expr { return expr.Call("LOWER", types.String, lowerKernel, e) }

// changeCase flips the case of the 26 letters that start at first, and leaves text outside ASCII to a caser.
func changeCase(first byte, newCaser func(language.Tag, ...cases.Option) cases.Caser) *expr.Kernel {
	return &expr.Kernel{Run: func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		caser := newCaser(language.Und)
		return writeRows(a, out, func(dst []byte, row int) ([]byte, error) {
			text := args[0].Strings[row]
			if !isASCII(text) {
				return append(dst, caser.String(text)...), nil
			}
			return appendFlipped(dst, text, first), nil
		})
	}}
}

// appendFlipped works on eight ASCII characters at a time: adding to each sets its top bit if it reaches a bound.
func appendFlipped(dst []byte, text string, first byte) []byte {
	const each = 0x0101010101010101
	toFirst, toPastLast := each*uint64(0x80-first), each*uint64(0x80-first-26)
	flip := func(word uint64) uint64 { return word ^ (word+toFirst)&^(word+toPastLast)&(each*0x80)>>2 }
	for ; len(text) >= 8; text = text[8:] {
		dst = endian.LittleEndian.AppendUint64(dst, flip(firstWord(text)))
	}
	for i := range len(text) {
		dst = append(dst, byte(flip(uint64(text[i]))))
	}
	return dst
}
