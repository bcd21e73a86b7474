package function

import (
	"encoding/base64"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/sketch/quantiles"
	"github.com/ogham-db/ogham/internal/sketch/tuple"
	"github.com/ogham-db/ogham/internal/types"
)

func init() {
	eachColumn := func(name, doc string, f func(*tuple.Sketch) []float64) {
		Sketches.define(name, "", "sketch any", doc,
			ofSketch(doublesType, func(s *tuple.Sketch, _ []any) (any, error) { return boxDoubles(f(s)...), nil }, tuple.Name))
	}
	eachColumn("DS_TUPLE_DOUBLES_METRICS_SUM_ESTIMATE", "The estimated total of each value in a tuple sketch.", (*tuple.Sketch).SumEstimates)
	eachColumn("DS_TUPLE_DOUBLES_MEANS", "The mean, over keys, of each value in a tuple sketch.", (*tuple.Sketch).Means)
	eachColumn("DS_TUPLE_DOUBLES_VARIANCES", "The variance, over keys, of each value in a tuple sketch.", (*tuple.Sketch).Variances)

	Sketches.define("DS_TUPLE_DOUBLES_ENTRIES", "", "sketch any", "The number of keys that a tuple sketch holds.",
		ofSketch(types.Long, func(s *tuple.Sketch, _ []any) (any, error) { return int64(len(s.Hashes)), nil }, tuple.Name))
	Sketches.define("DS_TUPLE_DOUBLES_TO_STRING", "", "sketch any", "Describes a tuple sketch.", ofSketch(types.String, summarise, tuple.Name))
	Sketches.define("DS_TUPLE_DOUBLES_TO_BASE64", "", "sketch any", "A tuple sketch as base64 text.",
		ofSketch(types.String, func(s *tuple.Sketch, _ []any) (any, error) {
			image, err := s.AppendBinary(nil)
			return base64.StdEncoding.EncodeToString(image), err
		}, tuple.Name))
	Sketches.define("DS_TUPLE_DOUBLES_TO_QUANTILES_SKETCH", "", "sketch any, [column integer], [k integer]",
		"A quantiles sketch of one value, counted from 1, of a tuple sketch's keys.",
		func(c *call) (*expr.Expr, error) {
			c.defaultTo(1, expr.Long(1))
			c.defaultTo(2, expr.Long(quantiles.DefaultK))
			return ofSketch(types.SketchOf(quantiles.Name), tupleQuantiles, tuple.Name)(c)
		})
	Sketches.define("DS_TUPLE_DOUBLES_T_TEST", "", "first any, second any",
		"For each value of two tuple sketches, the p-value of Welch's test that their means are equal.",
		func(c *call) (_ *expr.Expr, err error) {
			if c.args[1], err = c.sketchArgument(1, tuple.Name); err != nil {
				return nil, err
			}
			return ofSketch(doublesType, func(first *tuple.Sketch, others []any) (any, error) {
				pValues, err := tuple.TTest(first, others[0].(*tuple.Sketch))
				return boxDoubles(pValues...), err
			}, tuple.Name)(c)
		})
}

func tupleQuantiles(s *tuple.Sketch, options []any) (any, error) {
	column, k := int(options[0].(int64)), int(options[1].(int64))
	if column < 1 || column > s.Width && !s.IsEmpty() {
		return nil, errs.Invalid("the column must be from 1 to %d, not [%d]", s.Width, column)
	}
	summary, err := quantiles.New(k)
	if err != nil {
		return nil, err
	}
	summary.AddAll(s.Column(column - 1))
	return summary, nil
}
