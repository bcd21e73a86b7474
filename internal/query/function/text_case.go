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
		joined, err := joinRows(a, args, out)
		allASCII := flipCase(joined.Bytes, first)
		if joined.Cut(out.Strings); allASCII {
			return err
		}
		caser := newCaser(language.Und)
		for row, text := range out.Strings {
			if !types.IsASCII(text) {
				out.Strings[row] = caser.String(args[0].Strings[row])
			}
		}
		return nil
	}}
}

// flipCase works on eight characters at a time: adding to each sets its top bit if it reaches a bound.
// It leaves what is not ASCII alone, and reports whether there was none.
func flipCase(text []byte, first byte) (allASCII bool) {
	const each = 0x0101010101010101
	const tops = each * 0x80
	toFirst, toPastLast := each*uint64(0x80-first), each*uint64(0x80-first-26)
	var seen uint64
	flip := func(word uint64) uint64 {
		seen |= word
		return word ^ (word&^tops+toFirst)&^(word&^tops+toPastLast)&^word&tops>>2
	}
	for ; len(text) >= wordBytes; text = text[wordBytes:] {
		endian.LittleEndian.PutUint64(text, flip(endian.LittleEndian.Uint64(text)))
	}
	for i, c := range text {
		text[i] = byte(flip(uint64(c)))
	}
	return seen&tops == 0
}
