package function

import (
	"fmt"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// kernelMaker returns a kernel for the given settings, none of which is null.
type kernelMaker func(settings []any) (*expr.Kernel, error)

// specialise applies a function whose arguments from first on are settings that take work to prepare, such as a
// pattern or a zone. They are usually literals, and prepared here. If not, rows are grouped by them as they come.
func specialise(name string, result types.Type, args []*expr.Expr, first int, prepare kernelMaker) (*expr.Expr, error) {
	named := func(settings []any) (*expr.Kernel, error) {
		kernel, err := prepare(settings)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return kernel, nil
	}
	if slices.ContainsFunc(args[first:], (*expr.Expr).IsNullLiteral) {
		return expr.Null(result), nil
	}
	settings, areLiteral := literalValues(args[first:])
	if !areLiteral {
		varying := &varyingKernel{first: first, prepare: named, prepared: map[string]*expr.Kernel{}}
		return expr.Call(name, result, &expr.Kernel{Run: varying.run}, args...), nil
	}
	kernel, err := named(settings)
	if err != nil {
		return nil, err
	}
	return expr.Call(name, result, kernel, args...), nil
}

// specialise takes all arguments but the first as settings.
func (c *call) specialise(result types.Type, prepare kernelMaker) (*expr.Expr, error) {
	return specialise(c.name, result, c.args, 1, prepare)
}

func literalValues(args []*expr.Expr) (values []any, allLiteral bool) {
	for _, arg := range args {
		if !arg.IsLiteral() {
			return nil, false
		}
		values = append(values, arg.Value)
	}
	return values, true
}

type varyingKernel struct {
	first    int
	prepare  kernelMaker
	mutex    sync.Mutex
	prepared map[string]*expr.Kernel
}

func (k *varyingKernel) kernelFor(key string, settings []any) (kernel *expr.Kernel, err error) {
	const mostKept = 1024
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if kernel = k.prepared[key]; kernel == nil {
		if len(k.prepared) == mostKept {
			clear(k.prepared)
		}
		kernel, err = k.prepare(settings)
		k.prepared[key] = kernel
	}
	return kernel, err
}

func (k *varyingKernel) run(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
	settingsAt := func(row int) []any {
		settings := make([]any, len(args)-k.first)
		for i, arg := range args[k.first:] {
			settings[i] = arg.Value(row)
		}
		return settings
	}
	groups := map[string][]uint32{}
	for row := range out.Len {
		if !out.IsNull(row) {
			key := string(types.AppendJSON(nil, settingsAt(row)))
			groups[key] = append(groups[key], uint32(row))
		}
	}
	pieces, places, next := []*vector.Vector{nullRows(out.Type, 1)}, a.Codes(out.Len), uint32(1)
	clear(places)
	for key, rows := range groups {
		kernel, err := k.kernelFor(key, settingsAt(int(rows[0])))
		if err != nil {
			return err
		}
		piece, err := kernel.Apply(a, out.Type, len(rows), vector.Batch{Columns: args}.Take(a, rows).Columns)
		if err != nil {
			return err
		}
		pieces = append(pieces, piece)
		for _, row := range rows {
			places[row] = next
			next++
		}
	}
	*out = *vector.Concat(a, out.Type, pieces).Take(a, places)
	return nil
}

func nullRows(t types.Type, n int) *vector.Vector { return vector.Constant(t, nil, n) }
