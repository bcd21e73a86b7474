package function

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/sketch/hll"
	"github.com/ogham-db/ogham/internal/sketch/kmv"
	"github.com/ogham-db/ogham/internal/sketch/registers"
	"github.com/ogham-db/ogham/internal/sketch/theta"
	"github.com/ogham-db/ogham/internal/sketch/tuple"
	"github.com/ogham-db/ogham/internal/types"
)

// setOperation combines at least one sample; k limits the size of a union.
type setOperation func(k int, samples []*kmv.Sample) (kmv.Sample, error)

func init() {
	Sketches.define("HLL_SKETCH_UNION", "", "sketch any...",
		"The union of HLL sketches, which may follow an lgK and a tgtHllType.", bindHLLUnion)

	for _, op := range []struct {
		name, doc string
		combine   setOperation
	}{
		{"UNION", "What is in any of some", uniteSamples},
		{"INTERSECT", "What is in all of some", foldSamples(kmv.Intersect)},
		{"NOT", "What is only in the first of some", foldSamples(func(a, b *kmv.Sample) (kmv.Sample, error) { return kmv.Subtract(a, b), nil })},
	} {
		Sketches.define("THETA_SKETCH_"+op.name, "", "sketch any...", op.doc+" theta sketches, which may follow a size.",
			func(c *call) (*expr.Expr, error) { return bindSetOperation(c, theta.Name, 0, op.combine) })
		Sketches.define("DS_TUPLE_DOUBLES_"+op.name, "", "sketch any...", op.doc+" tuple sketches, which a size may follow. A key's values add up.",
			func(c *call) (*expr.Expr, error) { return bindSetOperation(c, tuple.Name, len(c.args)-1, op.combine) })
	}
}

// combineSketches applies f to the arguments in [from, to), which are sketches. Those that are null reach it as nil.
func (c *call) combineSketches(name string, from, to int, f func(sketches []any) (any, error)) (_ *expr.Expr, err error) {
	if from == to {
		return nil, c.invalid("needs at least one sketch")
	}
	for i := from; i < to; i++ {
		if c.args[i], err = c.sketchArgument(i, name); err != nil {
			return nil, err
		}
	}
	return c.apply(types.SketchOf(name), keepingNulls(c.sketchKernel(func(args []any) (any, error) { return f(args[from:to]) })))
}

// sizeArgument returns argument i if it is a literal whole number.
func (c *call) sizeArgument(i int) (size int, found bool) {
	long, isLong := c.args[i].Value.(int64)
	return int(long), isLong && c.args[i].IsLiteral()
}

func bindHLLUnion(c *call) (_ *expr.Expr, err error) {
	lgK, target, from := hll.DefaultLgK, hll.HLL4, 0
	if size, found := c.sizeArgument(0); found && len(c.args) > 1 {
		lgK, from = size, 2
		name, _ := c.args[1].Value.(string)
		if target, err = hll.ParseTarget(name); err == nil {
			err = hll.CheckLgK(lgK)
		}
		if err != nil {
			return nil, c.invalid("%w", err)
		}
	}
	return c.combineSketches(hll.Name, from, len(c.args), func(sketches []any) (any, error) {
		union := registers.New(lgK)
		for _, s := range sketches {
			if s != nil {
				union.Merge(s.(*hll.Sketch).Registers())
			}
		}
		return hll.New(union, target), nil
	})
}

func bindSetOperation(c *call, name string, sizeAt int, combine setOperation) (*expr.Expr, error) {
	k, from, to := kmv.DefaultK, 0, len(c.args)
	if size, found := c.sizeArgument(sizeAt); found {
		if k = size; sizeAt == 0 {
			from++
		} else {
			to--
		}
	}
	if err := kmv.CheckK(k); err != nil {
		return nil, c.invalid("%w", err)
	}
	return c.combineSketches(name, from, to, func(sketches []any) (any, error) {
		samples := slices.Repeat([]*kmv.Sample{{Theta: kmv.MaxTheta}}, len(sketches))
		for i, s := range sketches {
			if s != nil {
				samples[i] = s.(kmv.Sketch).Entries()
			}
		}
		result, err := combine(k, samples)
		if name == theta.Name {
			return &theta.Sketch{Sample: result}, err
		}
		return &tuple.Sketch{Sample: result}, err
	})
}

func uniteSamples(k int, samples []*kmv.Sample) (kmv.Sample, error) {
	union := kmv.NewUnion(k, samples[0].Width)
	for _, sample := range samples {
		if err := union.AddSample(sample); err != nil {
			return kmv.Sample{}, err
		}
	}
	return union.Result(), nil
}

func foldSamples(step func(a, b *kmv.Sample) (kmv.Sample, error)) setOperation {
	return func(_ int, samples []*kmv.Sample) (result kmv.Sample, err error) {
		result = *samples[0]
		for i := 1; i < len(samples) && err == nil; i++ {
			result, err = step(&result, samples[i])
		}
		return result, err
	}
}
