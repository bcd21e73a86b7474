package aggregate

import (
	"maps"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
)

// Definition is an aggregate function as SQL knows it. Native aggregators are built from the same definitions.
type Definition struct {
	Names            []string // in upper case; the first is the main one
	Usage            string   // "SUM(expr)"
	Doc              string   // one line for the reference
	MinArgs, MaxArgs int
	// Timed means that the caller appends the rows' time to the arguments that the user wrote.
	Timed bool
	bind  func(env *expr.Env, args []*expr.Expr) (*Call, error)
}

var definitions = map[string]*Definition{}

func register(d *Definition) {
	for _, name := range d.Names {
		definitions[name] = d
	}
}

// Find returns the aggregate with an upper-case name, or nil.
func Find(name string) *Definition { return definitions[name] }

// Names lists every name that Find knows, in order.
func Names() []string { return slices.Sorted(maps.Keys(definitions)) }

// Bind checks the arguments and returns the call. COUNT(*) is COUNT with none.
func (d *Definition) Bind(env *expr.Env, args ...*expr.Expr) (*Call, error) {
	written := len(args)
	if d.Timed {
		written--
	}
	if written < d.MinArgs || written > d.MaxArgs {
		return nil, errs.Invalid("%s cannot take %d arguments; write %s", d.Names[0], written, d.Usage)
	}
	return d.bind(env, args)
}
