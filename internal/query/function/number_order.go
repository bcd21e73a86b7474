package function

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
)

var (
	numberOrderKernel = writer1(appendNumberOrder)
	keyTextKernel     = unary(func(key string) string {
		_, text, _ := strings.Cut(key, " ")
		return text
	})
)

// NumberOrder returns text that sorts as the number which other text spells, to the last digit of a whole one.
func NumberOrder(text *expr.Expr) *expr.Expr {
	return expr.Call("NUMBER_ORDER", types.String, numberOrderKernel, text)
}

// TextOfNumberOrder undoes NumberOrder.
func TextOfNumberOrder(key *expr.Expr) *expr.Expr {
	return expr.Call("TEXT_OF_NUMBER_ORDER", types.String, keyTextKernel, key)
}

// appendNumberOrder writes the nearest double, then for ties the length and the digits, and after a space the text itself.
func appendNumberOrder(dst []byte, text string) ([]byte, error) {
	nearest, _ := strconv.ParseFloat(text, 64) // out of range gives an infinity
	digits, negative := strings.CutPrefix(text, "-")
	var flip uint32
	if negative {
		flip = ^flip
	}
	dst = fmt.Appendf(dst, "%016x%08x", uint64(types.SortKey(nearest))^1<<63, uint32(len(digits))^flip)
	for _, digit := range []byte(digits) {
		dst = append(dst, 'a'+(digit^byte(flip))&0xf)
	}
	return append(append(dst, ' '), text...), nil
}
