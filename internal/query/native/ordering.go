package native

import (
	"encoding/binary"
	"math"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// ordering is one of Druid's ways to order text. Each works through keys that compare plainly.
type ordering string

const (
	lexicographic ordering = "lexicographic"
	alphanumeric  ordering = "alphanumeric"
	numeric       ordering = "numeric"
	byLength      ordering = "strlen"
	byVersion     ordering = "version"
	natural       ordering = "natural"
)

// firstRounded is the magnitude from which whole numbers share doubles, so that their digits must decide.
const firstRounded = 1 << 53

func (s spec) ordering() ordering {
	if s.isObject() {
		s = s.get("type")
	}
	return ordering(s.choice(string(lexicographic), string(alphanumeric), string(numeric), string(byLength), string(byVersion), string(natural)))
}

// keys returns the values by which to sort, most significant first.
func (o ordering) keys(s spec, value *expr.Expr) []*expr.Expr {
	isNumber := value.Type.Layout() <= types.Doubles && value.Type != types.Null
	if o == natural || o == numeric && isNumber || value.Type.Kind() == types.KindArray {
		return []*expr.Expr{value}
	}
	text := s.asText(value)
	switch o {
	case numeric:
		double := s.cast(text, types.Double)
		tie := expr.Case(s.compare(expr.OpGreaterOrEqual, s.call("abs", double), expr.Double(firstRounded)), function.NumberOrder(text), text)
		return []*expr.Expr{s.coalesce(double, expr.Double(math.Inf(-1))), tie} // other text comes first
	case byLength:
		return []*expr.Expr{s.call("strlen", text), text}
	case alphanumeric:
		return []*expr.Expr{expr.Call("ALPHANUMERIC_KEY", types.String, alphanumericKey, text)}
	case byVersion:
		return []*expr.Expr{expr.Call("VERSION_KEY", types.String, versionKey, text)}
	}
	return []*expr.Expr{text}
}

// compare applies a comparison that orders.
func (o ordering) compare(s spec, op expr.Op, a, b *expr.Expr) *expr.Expr {
	left, right := o.keys(s, a), o.keys(s, b)
	first := s.compare(op, left[0], right[0])
	if len(left) == 1 || len(right) == 1 {
		return first
	}
	return expr.Case(s.compare(expr.OpEqual, left[0], right[0]), s.compare(op, left[1], right[1]), first)
}

// appendNumberKey writes digits so that they compare as the number that they spell.
func appendNumberKey(dst []byte, digits string) []byte {
	digits = strings.TrimLeft(digits, "0")
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(digits))), digits...)
}

// In alphanumeric order runs of digits compare as numbers, then by their leading zeros, and come before other runs,
// which compare without regard to case.
var alphanumericKey = textKernel(func(dst []byte, arg *vector.Vector, row int) []byte {
	const end, digitRun, otherRun = 0, 1, 2
	for text := arg.Strings[row]; text != ""; {
		if rest := strings.TrimLeft(text, "0123456789"); len(rest) < len(text) {
			digits := text[:len(text)-len(rest)]
			dst = binary.BigEndian.AppendUint32(appendNumberKey(append(dst, digitRun), digits), uint32(len(digits)))
			text = rest
			continue
		}
		dst = append(dst, otherRun)
		for text != "" && (text[0] < '0' || text[0] > '9') {
			character, size := utf8.DecodeRuneInString(text)
			dst, text = utf8.AppendRune(dst, unicode.ToLower(character)), text[size:]
		}
		dst = append(dst, end)
	}
	return dst
})

// The ranks of the parts of a version, as Maven orders them.
const (
	alphaRank byte = iota + 1
	betaRank
	milestoneRank
	candidateRank
	snapshotRank
	releaseRank
	servicePackRank
	otherWordRank
	numberRank
)

var (
	versionParts   = regexp.MustCompile(`\d+|[^\d.-]+`)
	qualifierRanks = map[string]byte{
		"alpha": alphaRank, "beta": betaRank, "milestone": milestoneRank, "rc": candidateRank, "cr": candidateRank,
		"snapshot": snapshotRank, "ga": releaseRank, "final": releaseRank, "release": releaseRank, "sp": servicePackRank,
	}
)

var versionKey = textKernel(func(dst []byte, arg *vector.Vector, row int) []byte {
	significant := 0 // zeros count only when another number follows
	for _, part := range versionParts.FindAllString(strings.ToLower(arg.Strings[row]), -1) {
		switch rank, known := qualifierRanks[part]; {
		case rank == releaseRank:
			continue
		case known:
			dst = append(dst[:significant], rank)
		case part[0] < '0' || part[0] > '9':
			dst = append(append(append(dst[:significant], otherWordRank), part...), 0)
		default:
			if dst = appendNumberKey(append(dst, numberRank), part); strings.Trim(part, "0") == "" {
				continue
			}
		}
		significant = len(dst)
	}
	return append(dst[:significant], releaseRank)
})
