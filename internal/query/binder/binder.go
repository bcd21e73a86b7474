// Package binder resolves the names in a SQL syntax tree, checks its types, and lowers it to a plan.
//
// The plan follows the text, and leaves efficiency to package rewrite. Each use of a table or CTE gets columns
// of its own. Inside the package a mistake in the query is raised as a panic of type failure, which the exported
// functions turn into an error.
package binder

import (
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/wide"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// Limits on what a short text can grow into, since a CTE, an alias or an argument may be used many times.
const (
	maxRelations   = 10_000
	maxColumns     = 1 << 20 // of all relations together
	maxTerms       = 1 << 21 // of all expressions together
	maxWindowCalls = 1000
	maxSortKeys    = 1000
)

// Options is what a statement is bound against.
type Options struct {
	Catalog plan.Catalog
	Env     *expr.Env
	// Parameters holds a literal for each `?`.
	Parameters []*expr.Expr
	// ApproximateCountDistinct lets COUNT(DISTINCT x) use a sketch.
	ApproximateCountDistinct bool
	// KeepSketches has INSERT and REPLACE store sketches rather than their estimates.
	KeepSketches bool
	// Externals may be nil for a plan whose external inputs will not be read.
	Externals Externals
	// Stopped, unless nil, is asked now and then whether to give up, and why.
	Stopped func() error
	// HasOnlyNumbers, unless nil, reports whether a field's OtherTextSQL gives no row.
	HasOnlyNumbers func(wide.Field) (bool, error)
}

// Bind returns the plan of a statement's query. Its columns have the result's names, which may repeat.
func Bind(statement *sql.Statement, options Options) (plan.Node, error) {
	return newBinder(options).bind(statement)
}

// Describe returns the types that a statement's parameters are likely to have, and its result's columns.
// It needs no values for the parameters.
func Describe(statement *sql.Statement, options Options) (parameters []types.Type, columns []*expr.Column, err error) {
	b := newBinder(options)
	b.guessed = make([]types.Type, statement.Params)
	for i := range b.guessed {
		b.guessed[i] = types.String
	}
	node, err := b.bind(statement)
	if err != nil {
		return nil, nil, err
	}
	return b.guessed, node.Columns(), nil
}

type binder struct {
	Options
	guessed []types.Type // of the parameters, when they have no values

	relations, columns, terms, windowsSeen int
	sizes                                  map[*expr.Expr]int

	origins     map[*expr.Expr]origin
	wide        *wide.Values
	readsAsSent bool // whether readAsSent may have anything to do
}

func newBinder(options Options) *binder {
	if options.Env == nil {
		options.Env = new(expr.Env)
	}
	return &binder{Options: options, sizes: map[*expr.Expr]int{}, origins: map[*expr.Expr]origin{}, wide: followWideNumbers(options.HasOnlyNumbers)}
}

func (b *binder) bind(statement *sql.Statement) (node plan.Node, err error) {
	m, modifies := statement.Change.(*sql.Modify)
	if statement.Query == nil && !modifies {
		return plan.OneRow(), nil
	}
	err = attempt(func() {
		if modifies {
			node, _ = b.modify(m)
			return
		}
		node = b.query(statement.Query, enclosure{})
		if insert, stores := statement.Change.(*sql.Insert); stores {
			node = b.rowsToStore(insert, node)
		}
	})
	if err == nil && b.readsAsSent {
		node = b.readAsSent(node)
	}
	return node, err
}

// countRelation charges a relation to the query's limits.
func (b *binder) countRelation(at sql.Node, columns int) {
	b.checkWanted()
	b.relations++
	if b.columns += columns; b.relations > maxRelations || b.columns > maxColumns {
		check(at, errs.New(errs.ResourceLimit,
			"the query is too large: with each use of a CTE written out, it has more than %d tables and subqueries, or %d columns", maxRelations, maxColumns))
	}
}

func (b *binder) checkWanted() {
	if b.Stopped == nil {
		return
	}
	if err := b.Stopped(); err != nil {
		panic(failure{err})
	}
}

func checkSortKeys(at sql.Node, count int) {
	if count > maxSortKeys {
		check(at, errs.New(errs.ResourceLimit, "rows are ordered by more than %d keys", maxSortKeys))
	}
}

// countTerms charges to the query's limits what e adds to the expressions that were counted before.
func (b *binder) countTerms(at sql.Node, e *expr.Expr, before int) {
	b.checkWanted()
	if b.terms = max(b.terms, before+b.size(e)); b.terms > maxTerms {
		check(at, errs.New(errs.ResourceLimit, "the query is too large: written out, its expressions have more than %d terms", maxTerms))
	}
}

// size counts the nodes of an expression, and a shared one each time that it is reached.
func (b *binder) size(e *expr.Expr) int {
	if len(e.Args) == 0 {
		return 1
	}
	size, known := b.sizes[e]
	if !known {
		size = 1
		for _, arg := range e.Args {
			size = min(size+b.size(arg), maxTerms+1)
		}
		b.sizes[e] = size
	}
	return size
}

type failure struct{ err error }

func fail(at sql.Node, format string, args ...any) {
	panic(failure{errs.At(at.Pos(), errs.Invalid(format, args...))})
}

func refuse(at sql.Node, format string, args ...any) {
	check(at, errs.New(errs.Unsupported, format, args...))
}

func check(at sql.Node, err error) {
	if err != nil {
		panic(failure{errs.At(at.Pos(), err)})
	}
}

// place takes the results of a call that may fail, as in place{node}.must(function.Cast(...)).
type place struct{ sql.Node }

func (p place) must(e *expr.Expr, err error) *expr.Expr {
	check(p, err)
	return e
}

// attempt returns the failure, if any, that step raises.
func attempt(step func()) (err error) {
	defer func() {
		switch raised := recover().(type) {
		case nil:
		case failure:
			err = raised.err
		default:
			panic(raised)
		}
	}()
	step()
	return nil
}
