package function

import (
	"math"
	"strings"
	"unicode/utf16"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Lengths and positions count UTF-16 units, as Druid's do. Text is never cut inside a character.

func init() {
	Text.define("LENGTH CHAR_LENGTH CHARACTER_LENGTH STRLEN", "strlen", "value text", "The length of text in UTF-16 units.", always(types.Long, &expr.Kernel{Run: runLength}))
	Text.define("SUBSTRING SUBSTR", "substring", "value text, start integer, [length integer]",
		"Part of the text; null if it starts past the end. Positions count from 1 in SQL, and from 0 natively.", func(c *call) (*expr.Expr, error) {
			c.defaultTo(2, expr.Long(-1))
			base := c.firstPosition()
			k := checked3(func(text string, start, length int64) (string, error) {
				return substring(text, max(start, -exactLongs)-base, length)
			})
			start, _ := c.args[1].Value.(int64)
			if length, isLiteral := c.args[2].Value.(int64); isLiteral && start >= base && c.args[1].IsLiteral() {
				k = slicingASCII(k, start-base, length, true)
			}
			return c.apply(types.String, k)
		})
	Text.define("LEFT", "left", "value text, length integer", "The start of the text.",
		bindEnd(true, func(text string, length int64) string { return text[:offsetOf(text, length)] }))
	Text.define("RIGHT", "right", "value text, length integer", "The end of the text.",
		bindEnd(false, func(text string, length int64) string { return text[offsetOf(text, lengthOf(text)-length):] }))
	Text.define("STRPOS", "strpos", "value text, part text, [from integer]",
		"Where a part first occurs: from 1, or 0 if nowhere, in SQL; from 0, or -1 if nowhere, natively.", bindPosition)
	Text.define("POSITION", "", "part text, value text, [from integer]", "STRPOS, written POSITION(part IN value [FROM from]).",
		func(c *call) (*expr.Expr, error) {
			c.args[0], c.args[1] = c.args[1], c.args[0]
			return bindPosition(c)
		})
}

// firstPosition is the number that the caller's language gives to the first character.
func (c *call) firstPosition() int64 { return types.FromBool(!c.native) }

func (c *call) negativeLength(length int64) error {
	return c.invalid("the length must not be negative, but is %d", length)
}

func bindEnd(isStart bool, cut func(text string, length int64) string) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		k := checked2(func(text string, length int64) (string, error) {
			if length < 0 {
				return "", c.negativeLength(length)
			}
			return cut(text, length), nil
		})
		if length, isLiteral := c.args[1].Value.(int64); isLiteral && isStart && length >= 0 {
			k = slicingASCII(k, 0, length, false)
		}
		return c.apply(types.String, k)
	}
}

// slicingASCII stands in for a kernel that cuts out a fixed part, where the text is known to have a byte for each
// character and so need not be read. A negative length is all the rest.
func slicingASCII(general *expr.Kernel, start, length int64, nullPastEnd bool) *expr.Kernel {
	from, to := int(min(start, math.MaxInt32)), math.MaxInt
	if length >= 0 {
		to = from + int(min(length, math.MaxInt32))
	}
	return anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		if args[0] = args[0].Flatten(a); !args[0].ASCII {
			return general.Run(a, args, out)
		}
		for row, text := range args[0].Strings[:out.Len] {
			if out.Strings[row] = text[min(from, len(text)):min(to, len(text))]; nullPastEnd && from >= len(text) {
				out.SetNull(a, row)
			}
		}
		out.ASCII = true
		return nil
	})
}

func bindPosition(c *call) (*expr.Expr, error) {
	base := c.firstPosition()
	c.defaultTo(2, expr.Long(base))
	return c.apply(types.Long, checked3(func(text, part string, from int64) (int64, error) {
		start := offsetOf(text, max(from, base)-base)
		at := strings.Index(text[start:], part)
		if at < 0 {
			return base - 1, nil
		}
		return base + lengthOf(text[:start+at]), nil
	}))
}

// substring takes a negative length as all the rest. Positions before the start count, but hold nothing.
func substring(text string, start, length int64) (string, error) {
	if text = text[offsetOf(text, start):]; text == "" {
		return "", errNull
	}
	if length < 0 {
		return text, nil
	}
	return text[:offsetOf(text, length+min(start, 0))], nil
}

func runLength(_ *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
	texts, lengths := args[0].Strings, out.Longs
	if args[0].ASCII {
		for row := range lengths {
			lengths[row] = int64(len(texts[row]))
		}
		return nil
	}
	for row := range lengths {
		if !out.IsNull(row) {
			lengths[row] = lengthOf(texts[row])
		}
	}
	return nil
}

func lengthOf(text string) int64 {
	if types.IsASCII(text) {
		return int64(len(text))
	}
	length := 0
	for _, r := range text {
		length += utf16.RuneLen(r)
	}
	return int64(length)
}

// offsetOf returns the bytes that the first units of text take.
func offsetOf(text string, units int64) int {
	end := int(min(max(units, 0), int64(len(text))))
	if end == len(text) || types.IsASCII(text[:min(max(end, wordBytes), len(text))]) { // a whole word is quicker to check than less
		return end
	}
	for offset, r := range text {
		if units <= 0 {
			return offset
		}
		units -= int64(utf16.RuneLen(r))
	}
	return len(text)
}
