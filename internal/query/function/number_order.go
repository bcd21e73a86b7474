package function

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
)

var (
	numberOrderKernel = writer1(appendNumberOrder)
	numberRankKernel  = writer1(func(dst []byte, text string) ([]byte, error) { return appendNumberRank(dst, text), nil })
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

// NumberRank is NumberOrder without the text, and so the same for all spellings of a number.
func NumberRank(text *expr.Expr) *expr.Expr {
	return expr.Call("NUMBER_RANK", types.String, numberRankKernel, text)
}

func appendNumberOrder(dst []byte, text string) ([]byte, error) {
	return append(append(appendNumberRank(dst, text), ' '), text...), nil
}

// appendNumberRank writes the nearest double, and then for ties the length and the digits.
func appendNumberRank(dst []byte, text string) []byte {
	nearest, _ := strconv.ParseFloat(text, 64) // out of range gives an infinity
	digits := strings.TrimLeft(text, "+-0")
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		digits = strconv.FormatFloat(math.Abs(nearest), 'f', -1, 64)
	}
	var flip uint32
	if nearest < 0 {
		flip = ^flip
	}
	dst = fmt.Appendf(dst, "%016x%08x", uint64(types.SortKey(nearest))^1<<63, uint32(len(digits))^flip)
	for _, digit := range []byte(digits) {
		dst = append(dst, 'a'+(digit^byte(flip))&0xf)
	}
	return dst
}
