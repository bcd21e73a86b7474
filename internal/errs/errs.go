// Package errs gives errors a kind, so that the HTTP layer can choose a status in one place
// and callers can tell bad input from a passing failure.
package errs

import (
	"context"
	"errors"
	"fmt"
)

// Kind says whose problem an error is and whether trying again can help.
type Kind uint8

// The kinds of error. One that was given no kind is Internal.
const (
	Internal      Kind = iota // a bug, or a failure that nobody expected
	BadRequest                // the input is wrong, and will stay wrong
	NotFound                  // the named thing does not exist
	Conflict                  // another change got there first
	Unsupported               // valid in Druid, but not offered here
	ResourceLimit             // the request needs more than a stated limit allows
	Overloaded                // too much at once; trying later can help
	Unavailable               // something that the request needs cannot be reached
	Corrupt                   // stored bytes are damaged
	Timeout                   // the deadline passed
	Canceled                  // the caller gave up
	Forbidden                 // the caller may not do that
)

// Position is a place in a query's text. Both numbers start at 1; the zero value means unknown.
type Position struct {
	Line, Column int
}

// Error is an error with a kind and, for a query, a place in its text.
type Error struct {
	Kind     Kind
	Position Position
	cause    error
}

// New formats an error of the given kind. As with fmt.Errorf, %w wraps.
func New(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, cause: fmt.Errorf(format, args...)}
}

// Invalid formats an error of the commonest kind, BadRequest.
func Invalid(format string, args ...any) error {
	return New(BadRequest, format, args...)
}

// At gives err a place in the query's text, unless it is nil or already has one.
func At(position Position, err error) error {
	if err == nil || position == (Position{}) || PositionOf(err) != (Position{}) {
		return err
	}
	return &Error{Kind: KindOf(err), Position: position, cause: err}
}

func (e *Error) Error() string {
	if e.Position == (Position{}) {
		return e.cause.Error()
	}
	return fmt.Sprintf("%v (line [%d], column [%d])", e.cause, e.Position.Line, e.Position.Column)
}

func (e *Error) Unwrap() error { return e.cause }

// KindOf returns the outermost kind in err's chain.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return Timeout
	case errors.Is(err, context.Canceled):
		return Canceled
	}
	return Internal
}

// PositionOf returns the place that err was given, or the zero Position.
func PositionOf(err error) Position {
	for ; err != nil; err = errors.Unwrap(err) {
		if e, ok := err.(*Error); ok && e.Position != (Position{}) { //nolint:errorlint // this loop does the unwrapping
			return e.Position
		}
	}
	return Position{}
}
