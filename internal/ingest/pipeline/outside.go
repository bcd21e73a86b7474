package pipeline

import (
	"context"
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/ingest/format"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/segment"
)

// Outside is input that a query reads where it lies.
type Outside struct {
	Source     spec.Source
	Format     spec.Format
	ScratchDir string
	// Exact rejects a fraction in a column of whole numbers, and fetches of an object only the parts that are read.
	Exact bool
	// Reject and SeveralValues are as a Scan's.
	Reject        func(Reject) error
	SeveralValues func(columns []string) error
}

func (o Outside) config(columns types.Schema) Config {
	config := Config{Format: o.Format, ScratchDir: o.ScratchDir, exact: o.Exact}
	if config.Schema.Timestamp = (spec.Timestamp{Format: "auto", UseArrival: true}); o.Format.Type == "auto" {
		config.Schema.Timestamp.Columns, config.timeless = []string{"none"}, true
	}
	for _, field := range columns {
		config.Schema.Dimensions = append(config.Schema.Dimensions, DimensionOf(field))
	}
	return config
}

// Check says what is wrong with reading some columns, as far as that shows without the input.
func (o Outside) Check(columns types.Schema) error {
	_, err := New(o.config(columns))
	return err
}

func (o Outside) list(ctx context.Context) ([]source.Input, error) {
	inputs, err := source.List(ctx, o.Source, nil)
	for i := 0; o.Exact && i < len(inputs); i++ {
		inputs[i] = inputs[i].InRanges()
	}
	return inputs, err
}

// Read gives a query its rows, less the row groups that its filter rules out. It returns the counts also when it fails.
func (o Outside) Read(ctx context.Context, reading plan.Reading) (Counters, error) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	scan := Scan{Reject: o.Reject, SeveralValues: o.SeveralValues, Workers: reading.Workers, Open: reading.Open}
	for _, column := range reading.Columns {
		scan.Columns = append(scan.Columns, types.Field{Name: column.Name, Type: column.Type})
	}
	config := o.config(scan.Columns)
	if reading.Filter != nil {
		config.mayMatch = func(bounds format.Bounds) bool { return mayMatch(reading.Filter, bounds) }
	}
	p, err := New(config)
	if err != nil {
		return Counters{}, err
	}
	if scan.Inputs, err = o.list(ctx); err != nil {
		return Counters{}, err
	}
	return p.Read(ctx, scan)
}

// SkipsBy reports whether a condition can rule out row groups.
func SkipsBy(e *expr.Expr) bool {
	switch e.Op {
	case expr.OpAnd:
		return slices.ContainsFunc(e.Args, SkipsBy)
	case expr.OpOr:
		return !slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return !SkipsBy(arg) })
	}
	return e.TestsConstants() && e.Args[0].Untyped().Op == expr.OpColumn
}

func mayMatch(e *expr.Expr, bounds format.Bounds) bool {
	switch {
	case e.Op == expr.OpAnd:
		return !slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return !mayMatch(arg, bounds) })
	case e.Op == expr.OpOr:
		return slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return mayMatch(arg, bounds) })
	case !SkipsBy(e):
		return true
	}
	column := e.Args[0].Untyped()
	low, high := bounds(types.Field{Name: column.Name, Type: column.Type})
	return low == nil || e.MayHoldBetween(low, high)
}

// prepare does for a query's column what convert does not: it reads ISO 8601 as times, and refuses to cut fractions.
func (s *shaper) prepare(to spec.Dimension, leaves []segment.Leaf) []segment.Leaf {
	leaves = slices.Clone(s.whole(leaves))
	for i, leaf := range leaves {
		switch from := leaf.Values; {
		case to.Type == types.Timestamp && from.Type == types.Long:
			times := *from
			times.Type, leaves[i].Values = types.Timestamp, &times
		case to.Type == types.Timestamp && from.Type == types.String:
			leaves[i] = s.toTimes(to, leaf)
		case to.Type == types.Long && from.Type.Layout() == types.Doubles && s.exact:
			for at, row := range rowsOf(s.arena, leaf) {
				if double := from.Doubles[at]; double != math.Trunc(double) {
					s.doesNotFit(to, row, double)
				}
			}
		}
	}
	return leaves
}

func (s *shaper) toTimes(to spec.Dimension, leaf segment.Leaf) segment.Leaf {
	texts := leaf.Values.Flatten(s.arena).Strings
	rows, millis := s.arena.Codes(len(texts))[:0], s.arena.Longs(len(texts))[:0]
	for at, row := range rowsOf(s.arena, leaf) {
		if time, err := chrono.ParseISO(texts[at], chrono.UTC); err == nil {
			rows, millis = append(rows, row), append(millis, time)
		} else if texts[at] != "" {
			s.doesNotFit(to, row, texts[at])
		}
	}
	leaf.Rows, leaf.Values = rows, s.arena.Blank(types.Timestamp, len(rows))
	leaf.Values.Longs = millis
	return leaf
}
