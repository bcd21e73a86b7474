package aggregate

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/sketch"
	"github.com/ogham-db/ogham/internal/sketch/kll"
	"github.com/ogham-db/ogham/internal/sketch/quantiles"
	"github.com/ogham-db/ogham/internal/sketch/ranks"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	registerSketch(Definition{
		Names: []string{"DS_QUANTILES_SKETCH"}, Usage: "(expr[, k])", MinArgs: 1, MaxArgs: 2,
		Doc: "Builds a quantiles sketch of size k (128), or merges quantiles or KLL sketches.",
	}, func(args []*expr.Expr) (*Call, error) { return bindQuantilesSketch(args, 1) })
	registerSketch(Definition{
		Names: []string{"APPROX_QUANTILE_DS", "APPROX_QUANTILE"}, Usage: "(expr, fraction[, k])", MinArgs: 2, MaxArgs: 3,
		Doc: "Estimates the value at a fraction from 0 to 1, to about 1% in rank by default; NaN if there are no values.",
	}, func(args []*expr.Expr) (*Call, error) {
		fraction, fractionErr := sketchOption(args, 1, "the fraction", 0.5, types.ToDouble)
		call, err := bindQuantilesSketch(args, 2)
		if err = cmp.Or(fractionErr, ranks.CheckFraction(fraction), err); err != nil {
			return nil, err
		}
		quantile := readingSketch(call, fmt.Sprint("quantile ", fraction), func(s sketchAccumulator, group uint32) float64 {
			return s.sketch(group, true).(ranks.Sketch).View().Quantile(fraction)
		})
		quantile.Reading = &Reading{Source: call, Read: func(sketch *expr.Expr) *expr.Expr {
			value, _ := function.SQL("DS_GET_QUANTILE").Bind(nil, sketch, expr.Double(fraction)) // both are of the right type
			return value
		}}
		return quantile, nil
	})
}

func bindQuantilesSketch(args []*expr.Expr, sizeAt int) (*Call, error) {
	name, k := quantiles.Name, quantiles.DefaultK
	if stored := args[0].Type.SketchName(); stored == kll.DoublesName || stored == kll.FloatsName {
		name, k = stored, kll.DefaultK
	}
	k, err := sizeOption(args, sizeAt, "k", k)
	if err != nil {
		return nil, err
	}
	return QuantilesSketch(name, args[0], k)
}

// QuantilesSketch returns the call that builds a classic or KLL sketch, as name says, from numbers,
// other such sketches, or text of either.
func QuantilesSketch(name string, arg *expr.Expr, k int) (*Call, error) {
	create := func() (ranks.Sketch, error) {
		switch name {
		case kll.DoublesName:
			return kll.New[float64](k)
		case kll.FloatsName:
			return kll.New[float32](k)
		}
		return quantiles.New(k)
	}
	empty, err := create()
	if err != nil {
		return nil, err
	}
	parser := vector.NewTabulator(nil, parseRankedTexts)
	return sketchCall(name, strconv.Itoa(k), []*expr.Expr{arg}, func() sketchAccumulator {
		return &rankStates{sketchStates: sketchStates[ranks.Summary]{empty: *empty.Ranks()}, name: name, create: create, parser: parser}
	})
}

type rankStates struct {
	sketchStates[ranks.Summary]
	name   string
	create func() (ranks.Sketch, error)
	parser *vector.Tabulator[float64]
	tally  codeTally
}

func (s *rankStates) SizeBytes() int { return s.sketchStates.SizeBytes() + 8*cap(s.tally.counts) }

func (s *rankStates) addValues(a *vector.Arena, groups Groups, values *vector.Vector) error {
	if domain, isLinear := values.Domain.(*vector.Linear); isLinear && s.fitTally(domain, values.Len) {
		s.tally.add(groups, values.Codes, domain)
		return nil
	}
	var numbers []float64
	if values.Type.Layout() == types.Strings {
		numbers = a.Doubles(values.Len)
		s.parser.Apply(a, values, numbers)
		if err := s.addEncoded(a, groups, values, numbers); err != nil {
			return err
		}
	} else {
		numbers = rankedNumbers(a, values.Flatten(a))
	}
	if groups.IDs != nil {
		s.grownBytes += ranks.AddGrouped(s.of, groups.IDs, numbers)
	} else {
		s.change(groups.Only, func(summary *ranks.Summary) { summary.AddAll(numbers) })
	}
	return nil
}

func (s *rankStates) change(group uint32, f func(*ranks.Summary)) {
	summary := &s.of[group]
	before := summary.SizeBytes()
	f(summary)
	s.grownBytes += summary.SizeBytes() - before
}

func rankedNumbers(a *vector.Arena, flat *vector.Vector) []float64 {
	if flat.Type.Layout() == types.Doubles {
		return flat.Doubles
	}
	numbers := a.Doubles(flat.Len)
	for i, long := range flat.Longs {
		numbers[i] = float64(long)
	}
	return numbers
}

// parseRankedTexts gives NaN, which summaries leave out, for text that is not a number.
func parseRankedTexts(_ *vector.Arena, texts *vector.Vector, dst []float64) {
	for i, text := range texts.Strings {
		dst[i] = math.NaN()
		if texts.IsNull(i) {
			continue
		}
		if number, ok := types.ParseDouble(text); ok {
			dst[i] = number
		}
	}
}

// encodedRanks matches the base64 of the first three bytes of a classic or KLL sketch.
var encodedRanks = regexp.MustCompile(`^"?[AB][Qg][EIM][IP]`)

// addEncoded merges the sketches among the texts that are not numbers.
func (s *rankStates) addEncoded(a *vector.Arena, groups Groups, texts *vector.Vector, numbers []float64) error {
	for row, number := range numbers {
		if !math.IsNaN(number) {
			continue
		}
		if texts = texts.Flatten(a); !encodedRanks.MatchString(texts.Strings[row]) {
			continue
		}
		groups.IDs = groups.Each(a)
		decoded, err := sketch.DecodeBase64(s.name, texts.Strings[row])
		if err == nil {
			err = s.addSketch(groups.IDs[row], decoded)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *rankStates) addSketch(group uint32, other types.Sketch) (err error) {
	s.change(group, func(summary *ranks.Summary) { err = summary.Merge(other.(ranks.Sketch).Ranks()) })
	return err
}

func (s *rankStates) sketch(group uint32, share bool) types.Sketch {
	result, _ := s.create() // it succeeded when the call was bound
	summary := &s.of[group]
	if !share || s.tally.has(group) {
		summary = summary.Clone()
		s.tally.pour(group, summary)
	}
	*result.Ranks() = *summary
	return result
}
