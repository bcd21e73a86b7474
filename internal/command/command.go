// Package command connects the statements that define or describe things, such as CREATE RULE, to the packages that
// do them. A broker runs one where it stands, for every client, and sends its rows as a query's.
package command

import (
	"context"
	"iter"
	"reflect"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// Rows holds boxed values, in the order of a command's columns.
type Rows [][]any

// Outcome is the columns of a command that only says what it did, in one row that Did makes.
var Outcome = types.Schema{{Name: "result", Type: types.String}}

// Did returns the row for Outcome.
func Did(what string) Rows { return Rows{{what}} }

// Plan is a command that is ready to run.
type Plan struct {
	Columns types.Schema
	Run     func(context.Context) (Rows, error)
}

// Set is the commands that a server offers. It is filled before the first request.
type Set struct {
	// Audit, if set, is told of each command that has run, of those that need more than access.Read.
	Audit func(context.Context, access.Principal, sql.Command, error)

	offers map[reflect.Type]offer
}

type offer struct {
	needed  access.Level
	columns types.Schema
	run     func(context.Context, access.Principal, sql.Command) (Rows, error)
}

// Offer says how one type of command is done, and the least access that it needs. Checks by table are up to run.
func Offer[C sql.Command](set *Set, needed access.Level, columns types.Schema, run func(context.Context, access.Principal, C) (Rows, error)) {
	if set.offers == nil {
		set.offers = map[reflect.Type]offer{}
	}
	set.offers[reflect.TypeFor[C]()] = offer{needed, columns, func(ctx context.Context, who access.Principal, given sql.Command) (Rows, error) {
		return run(ctx, who, given.(C))
	}}
}

// Plan finds how to do a command, or refuses it.
func (s *Set) Plan(who access.Principal, given sql.Command) (Plan, error) {
	if s == nil || s.offers[reflect.TypeOf(given)].run == nil {
		return Plan{}, errs.At(given.Pos(), errs.New(errs.Unsupported, "this statement cannot run here"))
	}
	o := s.offers[reflect.TypeOf(given)]
	return Plan{o.columns, func(ctx context.Context) (Rows, error) {
		rows, err := o.run(ctx, who, given)
		if s.Audit != nil && o.needed > access.Read {
			s.Audit(ctx, who, given, err)
		}
		return rows, err
	}}, who.CheckAccess(o.needed)
}

// Offered yields the type of each command, and the access that it needs.
func (s *Set) Offered() iter.Seq2[reflect.Type, access.Level] {
	return func(yield func(reflect.Type, access.Level) bool) {
		for command, o := range s.offers {
			if !yield(command, o.needed) {
				return
			}
		}
	}
}
