package function

import (
	"bytes"
	"math"
	"strconv"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
)

func init() {
	const parameters = "value integer, [places integer]"
	Text.define("HUMAN_READABLE_BINARY_BYTE_FORMAT", "human_readable_binary_byte_format", parameters, "A size such as 1.50 KiB.",
		bindReadable(inPowersOf1024, "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"))
	Text.define("HUMAN_READABLE_DECIMAL_BYTE_FORMAT", "human_readable_decimal_byte_format", parameters, "A size such as 1.50 KB.",
		bindReadable(inPowersOf1000, "B", "KB", "MB", "GB", "TB", "PB", "EB"))
	Text.define("HUMAN_READABLE_DECIMAL_FORMAT", "human_readable_decimal_format", parameters, "A count such as 1.50 K.",
		bindReadable(inPowersOf1000, "", "K", "M", "G", "T", "P", "E"))
}

func bindReadable(scale func(int64) (amount float64, power int), units ...string) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		c.defaultTo(1, expr.Long(2))
		return c.apply(types.String, writer2(func(dst []byte, value, places int64) ([]byte, error) {
			amount, power := scale(value)
			switch {
			case places < 0 || places > 3:
				return nil, c.invalid("the places must be from 0 to 3, but are %d", places)
			case power == 0:
				dst = strconv.AppendInt(dst, value, 10)
			case value < 0:
				dst = append(dst, '-')
				fallthrough
			default:
				dst = appendFixed(dst, amount, int(places))
			}
			return bytes.TrimRight(append(append(dst, ' '), units[power]...), " "), nil
		}))
	}
}

func inPowersOf1024(value int64) (amount float64, power int) {
	for amount = float64(value); math.Abs(amount) >= 1024; amount /= 1024 {
		power++
	}
	return amount, power
}

// inPowersOf1000 drops all but three decimal places, as Druid does.
func inPowersOf1000(value int64) (amount float64, power int) {
	for amount = float64(value); math.Abs(amount) >= 1000; power++ {
		amount, value = float64(value)/1000, value/1000
	}
	return amount, power
}
