package function

import (
	"unicode/utf8"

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
	var flipped [256]byte
	for c := range flipped {
		if flipped[c] = byte(c); byte(c)-first < 26 {
			flipped[c] ^= 'a' - 'A'
		}
	}
	return &expr.Kernel{Run: func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		caser := newCaser(language.Und)
		return writeRows(a, out, func(dst []byte, row int) ([]byte, error) {
			text := args[0].Strings[row]
			var seen byte
			dst = append(dst, text...)
			for i, c := range dst {
				dst[i], seen = flipped[c], seen|c
			}
			if seen >= utf8.RuneSelf {
				dst = append(dst[:0], caser.String(text)...)
			}
			return dst, nil
		})
	}}
}
