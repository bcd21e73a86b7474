// Package command connects the statements that define or describe things, such as CREATE RULE, to the packages that
// do them. A broker runs one where it stands, for every client, and sends its rows as a query's.
package command

import (
	"context"
	"iter"
	"maps"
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

	needed   map[reflect.Type]access.Level
	planners map[reflect.Type]func(access.Principal, sql.Command) (Plan, error)
}

// Offer says how one type of command is done, and the least access that it needs. Checks by table are up to run.
func Offer[C sql.Command](set *Set, needed access.Level, columns types.Schema, run func(context.Context, access.Principal, C) (Rows, error)) {
	if set.planners == nil {
		set.planners = map[reflect.Type]func(access.Principal, sql.Command) (Plan, error){}
		set.needed = map[reflect.Type]access.Level{}
	}
	set.needed[reflect.TypeFor[C]()] = needed
	set.planners[reflect.TypeFor[C]()] = func(who access.Principal, given sql.Command) (Plan, error) {
		return Plan{columns, func(ctx context.Context) (Rows, error) { return run(ctx, who, given.(C)) }}, who.CheckAccess(needed)
	}
}

// Plan finds how to do a command, or refuses it.
func (s *Set) Plan(who access.Principal, given sql.Command) (Plan, error) {
	if s == nil || s.planners[reflect.TypeOf(given)] == nil {
		return Plan{}, errs.At(given.Pos(), errs.New(errs.Unsupported, "this statement cannot run here"))
	}
	plan, err := s.planners[reflect.TypeOf(given)](who, given)
	if run := plan.Run; s.Audit != nil && s.needed[reflect.TypeOf(given)] > access.Read {
		plan.Run = func(ctx context.Context) (Rows, error) {
			rows, err := run(ctx)
			s.Audit(ctx, who, given, err)
			return rows, err
		}
	}
	return plan, err
}

// Offered yields the type of each command, and the access that it needs.
func (s *Set) Offered() iter.Seq2[reflect.Type, access.Level] { return maps.All(s.needed) }
