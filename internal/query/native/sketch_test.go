package native

import (
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// The base64 is that of sketches made by the Java library: the theta sketch of two strings, and quantiles of 0.
var sketchRows = map[string]*vector.Vector{
	"n":     vector.Of(types.Long, int64(1), int64(2), int64(3), int64(4), nil),
	"d":     vector.Of(types.Double, 0.1, 0.1, 2.5, nil, -1.0),
	"s":     vector.Of(types.String, "a", "b", "a", nil, "c"),
	"tags":  vector.Of(types.MultiString, []any{"a", "x"}, nil, []any{"y", nil}, []any{"x", "a"}, []any{"a"}),
	"mixed": vector.Of(types.JSON, int64(1), "1", 2.5, []any{"z", int64(1)}, nil),
	"theta": vector.Of(types.String, "AgMDAAAazJMCAAAAAACAP0IRFdsI6cYDjJ8Fii3+PUI=", "", nil, nil, nil),
	"ranks": vector.Of(types.String, "7", "AgMIGggAAAABAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA==", "n/a", nil, ""),
}

// runSketchQuery aggregates sketchRows as "a" and "b" and returns a post-aggregator's value, or a's if there is none.
// Each sketch is first rolled up, stored as text and combined again.
func runSketchQuery(aggregators []string, post string) (string, error) {
	env := &expr.Env{}
	var columns []*expr.Column
	rows, named := vector.Batch{Len: 5}, map[string]*expr.Expr{}
	for name, values := range sketchRows {
		named[name] = expr.NewColumn(name, values.Type)
		columns, rows.Columns = append(columns, named[name]), append(rows.Columns, values)
	}
	accumulate := func(call *aggregate.Call, columns []*expr.Column, rows vector.Batch) (any, error) {
		args, err := eval.Compile(columns, call.Args...).Run(nil, rows)
		if err != nil {
			return nil, err
		}
		accumulator := call.New()
		accumulator.Grow(2)
		if err := accumulator.Update(nil, aggregate.Groups{Len: rows.Len, Only: 1}, args.Columns); err != nil {
			return nil, err
		}
		return accumulator.Export(nil, []uint32{1})[0].Value(0), nil
	}

	g := grouped{values: map[string]*expr.Expr{}, finals: map[*expr.Column]*expr.Expr{}}
	var outputs []*expr.Column
	results := vector.Batch{Len: 1}
	for i, fields := range aggregators {
		a, err := ReadAggregator(env, "", []byte(`{"name":"`+"ab"[i:i+1]+`",`+fields+`}`), func(name string) *expr.Expr { return named[name] })
		if err != nil {
			return "", err
		}
		value, err := accumulate(a.Measure.Call, columns, rows)
		if err != nil {
			return "", err
		}
		column := a.Measure.Column
		stored := readSpec(env, "", nil).callSQL("DECODE_BASE64_COMPLEX",
			expr.Text(column.Type.SketchName()), expr.Text(string(types.AppendJSON(nil, value))))
		combining, err := a.Combine(env, stored)
		if err != nil {
			return "", err
		}
		if value, err = accumulate(combining.Call, nil, vector.Batch{Len: 1}); err != nil {
			return "", err
		}
		g.values[a.Name], g.finals[column] = column, a.Final
		outputs, results.Columns = append(outputs, column), append(results.Columns, vector.Of(column.Type, value))
	}
	if post == "" {
		post = `"type":"finalizingFieldAccess","fieldName":"a"`
	}
	const a, b = `{"type":"fieldAccess","fieldName":"a"}`, `{"type":"fieldAccess","fieldName":"b"}`
	s := readSpec(env, "", []byte("{"+strings.NewReplacer("$AB", `"fields":[`+a+","+b+"]", "$A", `"field":`+a).Replace(post)+"}"))
	output := s.postAggregator(g)
	if s.err != nil {
		return "", s.err
	}
	results, err := eval.Compile(outputs, output).Run(nil, results)
	if err != nil {
		return "", err
	}
	return string(types.AppendJSON(nil, results.Columns[0].Value(0))), nil
}

func TestSketchAggregators(t *testing.T) {
	of := func(kind, field, options string) string {
		return `"type":"` + kind + `","fieldName":"` + field + `"` + options
	}
	const round = `,"round":true`
	thetas := of("thetaSketch", "s", "") + ";" + of("thetaSketch", "tags", "")
	tuples := of("arrayOfDoublesSketch", "s", `,"metricColumns":["n"]`) + ";" + of("arrayOfDoublesSketch", "tags", `,"metricColumns":["n"]`)
	ranked := of("quantilesDoublesSketch", "n", "")
	for _, test := range []struct{ aggregators, post, want string }{
		{of("HLLSketchBuild", "s", round), "", "3"},
		{of("HLLSketchBuild", "mixed", round), "", "4"},
		{of("HLLSketchBuild", "missing", ""), `"type":"HLLSketchEstimateWithBounds",$A`, "[0.0,0.0,0.0]"},
		{of("HLLSketchBuild", "s", "") + ";" + of("HLLSketchBuild", "tags", `,"lgK":4`), `"type":"HLLSketchEstimate","round":true,"field":{"type":"HLLSketchUnion",$AB}`, "5.0"},
		{of("HLLSketchBuild", "s", `,"shouldFinalize":false`) + ";" + of("thetaSketch", "s", ""), `"type":"HLLSketchUnion",$AB`, "error: must be a HLLSketch"},
		{of("HLLSketchBuild", "s", `,"lgK":22`), "", "error: lgK must be from 4 to 21"},
		{of("HLLSketchMerge", "theta", ""), "", "error: cannot read HLLSketch"},
		{of("hyperUnique", "mixed", round), `"type":"hyperUniqueCardinality","fieldName":"a"`, "4"},
		{`"type":"cardinality","fields":["s","tags"]` + round, "", "5"},
		{`"type":"cardinality","fields":["tags"],"byRow":true` + round, "", "4"},
		{`"type":"cardinality","fields":["s","d"],"byRow":true` + round, "", "5"},

		{of("thetaSketch", "theta", `,"isInputThetaSketch":true`), "", "2.0"},
		{of("thetaSketch", "d", `,"errorBoundsStdDev":2`), "", `{"estimate":3.0,"highBound":3.0,"lowBound":3.0,"numStdDev":2}`},
		{thetas, `"type":"thetaSketchEstimate","field":{"type":"thetaSketchSetOp","func":"UNION",$AB}`, "5.0"},
		{thetas, `"type":"thetaSketchEstimate","field":{"type":"thetaSketchSetOp","func":"INTERSECT",$AB}`, "1.0"},
		{thetas, `"type":"thetaSketchEstimate","field":{"type":"thetaSketchSetOp","func":"NOT",$AB}`, "2.0"},
		{of("thetaSketch", "s", `,"size":100`), "", "error: power of 2"},

		{tuples, "", "2.0"},
		{tuples, `"type":"arrayOfDoublesSketchToMeans",$A`, "[3.0]"},
		{tuples, `"type":"arrayOfDoublesSketchToVariances",$A`, "[2.0]"},
		{tuples, `"type":"arrayOfDoublesSketchToMetricsSumEstimate","field":{"type":"arrayOfDoublesSketchSetOp","operation":"INTERSECT",$AB}`, "[9.0]"},
		{tuples, `"type":"quantilesDoublesSketchToQuantile","fraction":1,"field":{"type":"arrayOfDoublesSketchToQuantilesSketch",$A}`, "4.0"},
		{tuples, `"type":"arrayOfDoublesSketchTTest",$AB`, "[0.38"},
		{of("arrayOfDoublesSketch", "s", `,"metricColumns":["n","d"]`) + ";" + of("arrayOfDoublesSketch", "s", `,"metricColumns":["n"]`),
			`"type":"arrayOfDoublesSketchSetOp","operation":"UNION",$AB`, "error: of 1 values with one of 2"},

		{ranked, "", "4"},
		{ranked, `"type":"quantilesDoublesSketchToQuantiles","fractions":[0,0.5,0.51,1],$A`, "[1.0,2.0,3.0,4.0]"},
		{ranked, `"type":"quantilesDoublesSketchToCDF","splitPoints":[0,3],$A`, "[0.0,0.75,1.0]"},
		{ranked, `"type":"quantilesDoublesSketchToHistogram","numBins":3,$A`, "[2.0,1.0,1.0]"},
		{ranked, `"type":"quantilesDoublesSketchToHistogram","splitPoints":[2,1],$A`, "error: rising order"},
		{ranked, `"type":"quantilesDoublesSketchToQuantile","fraction":90,$A`, "error: from 0 to 1"},
		{of("quantilesDoublesSketch", "ranks", ""), `"type":"quantilesDoublesSketchToQuantiles","fractions":[0,1],$A`, "[0.0,7.0]"},
		{of("KllDoublesSketch", "ranks", ""), "", "error: cannot read KllDoublesSketch"},
		{of("KllDoublesSketch", "missing", ""), `"type":"KllDoublesSketchToRank","value":1,$A`, `"NaN"`},
		{of("KllFloatsSketch", "d", ""), `"type":"KllFloatsSketchToQuantile","fraction":0.5,$A`, "0.10000000149011612"},
	} {
		got, err := runSketchQuery(strings.Split(test.aggregators, ";"), test.post)
		fault, wantsError := strings.CutPrefix(test.want, "error: ")
		isLeadingDigits := strings.HasPrefix(test.want, "[") && strings.HasPrefix(got, test.want)
		if wantsError && (err == nil || !strings.Contains(err.Error(), fault)) || !wantsError && got != test.want && !isLeadingDigits {
			t.Errorf("%s, %s: got %s (%v), want %s", test.aggregators, test.post, got, err, test.want)
		}
	}
}
