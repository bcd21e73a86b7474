package function

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	Text.define("STRING_FORMAT", "format", "pattern text, [value each]...", "Prints values by a pattern of Java's Formatter, such as '%s: %,.2f'.", bindFormat)
}

func bindFormat(c *call) (*expr.Expr, error) {
	pattern, values := c.args[0], c.args[1:]
	// A null value is printed, so each travels in an array of one, which is never null itself.
	var args []*expr.Expr
	for _, value := range values {
		args = append(args, arrayOfOne(AsNative(value)))
	}
	return specialise(c.name, types.String, append(args, pattern), len(args), func(settings []any) (*expr.Kernel, error) {
		directives, err := parseFormat(settings[0].(string), len(values))
		return anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
			columns := a.Vectors(len(values))
			for i := range columns {
				columns[i] = args[i].Flatten(a).Elements.Flatten(a)
			}
			return writeRows(a, out, func(dst []byte, row int) (_ []byte, err error) {
				for i := range directives {
					d := &directives[i]
					if dst = append(dst, d.before...); d.verb == 0 {
						continue
					}
					if dst, err = d.append(dst, columns[d.argument].Value(row)); err != nil {
						return nil, fmt.Errorf("%s: %w", c.name, err)
					}
				}
				return dst, nil
			})
		}), err
	})
}

// directive is some literal text and then, unless its verb is zero, a value.
type directive struct {
	before    string
	argument  int
	flags     string
	width     int
	precision int // negative if not given
	verb      byte
}

var directiveSyntax = regexp.MustCompile(`^(?:([1-9]\d{0,3})\$)?([-#+ 0,(<]*)(\d{0,5})(?:\.(\d{1,3}))?([bBsScCdoxXeEfgG%n])`)

func parseFormat(pattern string, values int) (directives []directive, err error) {
	next, previous := 0, -1
	for {
		before, rest, found := strings.Cut(pattern, "%")
		if !found {
			return append(directives, directive{before: before}), nil
		}
		parts := directiveSyntax.FindStringSubmatch(rest)
		if parts == nil {
			return nil, errs.Invalid("unknown format at [%%%.10s]; the conversions are b, s, c, d, o, x, e, f, g, n and %%", rest)
		}
		d := directive{before: before, flags: parts[2], verb: parts[5][0], argument: numberOr(parts[1], 0) - 1}
		d.width, d.precision, pattern = numberOr(parts[3], 0), numberOr(parts[4], -1), rest[len(parts[0]):]
		switch {
		case d.verb == '%' || d.verb == 'n':
			directives = append(directives, directive{before: before + strings.Replace(parts[5], "n", "\n", 1)})
			continue
		case d.has('<'):
			d.argument = previous
		case d.argument < 0:
			d.argument, next = next, next+1
		}
		if previous = d.argument; d.argument < 0 || d.argument >= values {
			return nil, errs.Invalid("there is no value for [%%%s]", parts[0])
		}
		directives = append(directives, d)
	}
}

func numberOr(digits string, otherwise int) int {
	if number, err := strconv.Atoi(digits); err == nil {
		return number
	}
	return otherwise
}

func (d *directive) has(flag byte) bool { return strings.IndexByte(d.flags, flag) >= 0 }

func (d *directive) append(dst []byte, value any) (_ []byte, err error) {
	start, verb := len(dst), d.verb|('a'-'A')
	switch {
	case len(dst) > maxTextBytes:
		return nil, textTooLong()
	case value == nil || verb == 's' || verb == 'b':
		text, isScalar := types.ToString(value)
		if verb == 'b' {
			text = strconv.FormatBool(value != nil && value != false)
		} else if !isScalar {
			text = string(types.AppendJSON(nil, value))
		}
		if d.precision >= 0 {
			text = text[:offsetOf(text, int64(d.precision))]
		}
		dst = append(dst, text...)
	default:
		if dst, err = d.appendNumber(dst, verb, value); err != nil {
			return nil, err
		}
	}
	if d.verb != verb {
		dst = append(dst[:start], strings.ToUpper(string(dst[start:]))...)
	}
	if d.has('-') {
		return d.pad(dst, start, len(dst), ' '), nil
	}
	return d.pad(dst, start, start, ' '), nil
}

// pad brings dst[start:] up to the width by inserting a byte at a place.
func (d *directive) pad(dst []byte, start, at int, filler byte) []byte {
	if d.width == 0 {
		return dst
	}
	if missing := d.width - utf8.RuneCount(dst[start:]); missing > 0 {
		return slices.Insert(dst, at, slices.Repeat([]byte{filler}, missing)...)
	}
	return dst
}

func (d *directive) appendNumber(dst []byte, verb byte, value any) ([]byte, error) {
	long, isLong := value.(int64)
	double, isNumber := types.ToDouble(value)
	takesLong := strings.IndexByte("cdox", verb) >= 0
	switch {
	case !isNumber || takesLong && !isLong:
		return nil, errs.Invalid("%%%c cannot print %.100s of type %s", d.verb, types.AppendJSON(nil, value), typeName(types.Of(value)))
	case verb == 'c':
		return utf8.AppendRune(dst, rune(long)), nil
	case math.IsNaN(double) || math.IsInf(double, 0):
		return types.AppendDouble(dst, double, 64), nil
	}
	start := len(dst)
	prefix, suffix := d.affixes(verb, math.Signbit(double))
	dst = append(dst, prefix...)
	digits := len(dst)
	switch verb {
	case 'd':
		dst = strconv.AppendUint(dst, uint64(max(long, -long)), 10)
	case 'o':
		dst = strconv.AppendUint(dst, uint64(long), 8)
	case 'x':
		dst = strconv.AppendUint(dst, uint64(long), 16)
	default:
		dst = d.appendDouble(dst, verb, double)
	}
	if d.has(',') {
		dst = groupThousands(dst, digits)
	}
	if dst = append(dst, suffix...); d.has('0') {
		dst = d.pad(dst, start, digits, '0')
	}
	return dst, nil
}

func (d *directive) affixes(verb byte, negative bool) (prefix, suffix string) {
	switch {
	case verb == 'x' && d.has('#'):
		return "0x", ""
	case verb == 'o' && d.has('#'):
		return "0", ""
	case verb == 'x' || verb == 'o':
	case negative && d.has('('):
		return "(", ")"
	case negative:
		return "-", ""
	case d.has('+'):
		return "+", ""
	case d.has(' '):
		return " ", ""
	}
	return "", ""
}

func (d *directive) appendDouble(dst []byte, verb byte, x float64) []byte {
	places := d.precision
	if places < 0 {
		places = 6
	}
	if verb == 'f' {
		return appendFixed(dst, x, places)
	}
	if verb == 'g' {
		places = max(places, 1) - 1
	}
	number := decimalOf(x).rounded(places + 1)
	exponent := number.point - 1
	if verb == 'g' && exponent >= -4 && exponent <= places {
		return number.appendFixed(dst, places-exponent)
	}
	return fmt.Appendf(decimal{number.digits, 1}.appendFixed(dst, places), "e%+03d", exponent)
}

// groupThousands puts commas in the run of digits that starts at from.
func groupThousands(text []byte, from int) []byte {
	end := from
	for end < len(text) && text[end]-'0' < 10 {
		end++
	}
	for at := end - 3; at > from; at -= 3 {
		text = slices.Insert(text, at, ',')
	}
	return text
}
