package function

import (
	"encoding/base64"
	"maps"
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
	join := func(c *call) (*expr.Expr, error) { return concat(c.args), nil }
	Text.define("CONCAT TEXTCAT", "concat", "[value text]...", "Joins text; null if any of it is null.", join)
	Text.define("REPLACE", "replace", "value text, old text, new text", "Replaces each occurrence of some text.", bindReplace)
	Text.define("REVERSE", "reverse", "value text", "The characters in reverse order.", always(types.String, writer1(appendReversed)))
	Text.define("REPEAT", "repeat", "value text, times integer", "The text several times over; null for fewer than one.", always(types.String, writer2(appendRepeated)))
	Text.define("LPAD", "lpad", "value text, length integer, [padding text]", "Pads text on the left to a length, or cuts it.", bindPad(true))
	Text.define("RPAD", "rpad", "value text, length integer, [padding text]", "Pads text on the right to a length, or cuts it.", bindPad(false))
	const trimmed = "value text, [characters text]"
	Text.define("BTRIM TRIM", "trim", trimmed, "Removes spaces, or the given characters, from both ends.", bindTrim(strings.Trim))
	Text.define("LTRIM", "ltrim", trimmed, "Removes spaces, or the given characters, from the start.", bindTrim(strings.TrimLeft))
	Text.define("RTRIM", "rtrim", trimmed, "Removes spaces, or the given characters, from the end.", bindTrim(strings.TrimRight))
	Text.define("CONTAINS_STRING", "contains_string", "value text, part text", "Whether the text contains other text.",
		func(c *call) (*expr.Expr, error) { return contains(c.args[0], c.args[1]), nil })
	Text.define("ICONTAINS_STRING", "icontains_string", "value text, part text", "CONTAINS_STRING, ignoring letter case.",
		func(c *call) (*expr.Expr, error) { return contains(lower(c.args[0]), lower(c.args[1])), nil })
	Text.define("STARTS_WITH", "", "value text, prefix text", "Whether the text starts with other text.", bindAffix(strings.HasPrefix))
	Text.define("ENDS_WITH", "", "value text, suffix text", "Whether the text ends with other text.", bindAffix(strings.HasSuffix))
	Text.define("SPLIT_PART", "", "value text, separator text, position integer",
		"A piece of the text between separators, counting from 1, or from -1 at the end; empty if there is none.", always(types.String, checked3(splitPart)))
	Text.define("PARSE_LONG", "parse_long", "value text, [radix integer]", "Reads a whole number in a base, by default 10; null if it is not one.",
		func(c *call) (*expr.Expr, error) {
			c.defaultTo(1, expr.Long(10))
			return c.apply(types.Long, checked2(parseLong))
		})
	Text.define("DECODE_BASE64_UTF8", "decode_base64_utf8", "value text", "Decodes base64 as UTF-8 text.", always(types.String, checked1(decodeBase64)))
	Text.define("LOOKUP", "lookup", "key text, lookup text, [otherwise text]", "The key's value in a lookup table.", bindLookup)
}

func contains(value, part *expr.Expr) *expr.Expr {
	k := binary(func(text, part string) int64 { return types.FromBool(strings.Contains(text, part)) })
	if needle, isLiteral := part.Value.(string); isLiteral {
		k = containsKernel(needle)
	}
	return expr.Call("CONTAINS_STRING", types.Boolean, k, value, part)
}

func bindAffix(has func(text, affix string) bool) func(*call) (*expr.Expr, error) {
	return always(types.Boolean, binary(func(text, affix string) int64 { return types.FromBool(has(text, affix)) }))
}

func splitPart(text, separator string, position int64) (string, error) {
	if position == 0 {
		return "", errs.Invalid("SPLIT_PART: the position must not be 0; the first piece is 1, and the last -1")
	}
	if position < 0 {
		position += int64(strings.Count(text, separator)) + 2
	}
	if separator == "" {
		return "", errs.Invalid("SPLIT_PART: the separator must not be empty; for one character, use SUBSTRING")
	}
	for piece := range strings.SplitSeq(text, separator) {
		if position--; position == 0 {
			return piece, nil
		}
	}
	return "", nil
}

func bindTrim(trim func(text, characters string) string) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		c.defaultTo(1, expr.Text(" "))
		return c.apply(types.String, binary(trim))
	}
}

func appendReversed(dst []byte, text string) ([]byte, error) {
	if types.IsASCII(text) {
		dst = append(dst, text...)
		slices.Reverse(dst)
		return dst, nil
	}
	for text != "" {
		_, size := utf8.DecodeLastRuneInString(text)
		dst, text = append(dst, text[len(text)-size:]...), text[:len(text)-size]
	}
	return dst, nil
}

func appendRepeated(dst []byte, text string, times int64) ([]byte, error) {
	switch {
	case times < 1:
		return nil, errNull
	case text == "":
		return dst, nil
	case times > int64(maxTextBytes/len(text)):
		return nil, textTooLong()
	}
	return appendCopies(dst, text, int(times)), nil
}

// appendCopies doubles what it has written, so that short text does not take a call for each copy.
func appendCopies(dst []byte, text string, times int) []byte {
	start, size := len(dst), times*len(text)
	dst = slices.Grow(dst, size)[:start+size]
	for done := start + copy(dst[start:], text); done < len(dst); {
		done += copy(dst[done:], dst[start:done])
	}
	return dst
}

func bindPad(onLeft bool) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		c.defaultTo(2, expr.Text(" "))
		return c.apply(types.String, writer3(func(dst []byte, text string, length int64, padding string) ([]byte, error) {
			missing := length - lengthOf(text)
			switch {
			case length < 0:
				return nil, c.negativeLength(length)
			case missing <= 0 || padding == "":
				return append(dst, text[:offsetOf(text, length)]...), nil
			case missing > maxTextBytes:
				return nil, textTooLong()
			case !onLeft:
				dst, text = append(dst, text...), ""
			}
			step := lengthOf(padding)
			dst = appendCopies(dst, padding, int(missing/step))
			return append(append(dst, padding[:offsetOf(padding, missing%step)]...), text...), nil
		}))
	}
}

func parseLong(text string, radix int64) (int64, error) {
	if radix < 2 || radix > 36 {
		return 0, errs.Invalid("PARSE_LONG: the radix must be from 2 to 36, but is %d", radix)
	}
	if radix == 16 && len(text) > 2 && strings.EqualFold(text[:2], "0x") {
		text = text[2:]
	}
	long, err := strconv.ParseInt(text, int(radix), 64)
	if err != nil {
		return 0, errNull
	}
	return long, nil
}

func decodeBase64(text string) (string, error) {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
	if err != nil {
		return "", errs.Invalid("DECODE_BASE64_UTF8: %w", err)
	}
	return strings.ToValidUTF8(string(decoded), string(utf8.RuneError)), nil
}

const lookupName = "LOOKUP"

// IsLookup reports whether e itself reads a lookup, so that its result can change while the rows do not.
func IsLookup(e *expr.Expr) bool { return e.Op == expr.OpCall && e.Name == lookupName }

func bindLookup(c *call) (*expr.Expr, error) {
	name, err := c.literalText(1)
	if err != nil {
		return nil, err
	}
	table, exists := c.env.Lookups[name]
	if !exists {
		return nil, c.invalid("there is no lookup [%s]%s", name, errs.Suggest(name, slices.Collect(maps.Keys(c.env.Lookups))))
	}
	found := expr.Call(lookupName, types.String, partial(func(key string) (value string, ok bool) {
		value, ok = table[key]
		return value, ok
	}), c.args[:2]...)
	if len(c.args) == 2 {
		return found, nil
	}
	return Coalesce(c.env, found, c.args[2])
}

// concat joins text, in one step however the joins are nested.
func concat(args []*expr.Expr) *expr.Expr {
	const name = "CONCAT"
	var parts []*expr.Expr
	for _, arg := range args {
		if arg.Op == expr.OpCall && arg.Name == name {
			parts = append(parts, arg.Args...)
		} else {
			parts = append(parts, arg)
		}
	}
	if len(parts) == 0 {
		return expr.Null(types.String)
	}
	return expr.Call(name, types.String, anyForm(runConcat), parts...)
}

func runConcat(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
	joined, err := joinRows(a, args, out)
	joined.Cut(out.Strings)
	return err
}
