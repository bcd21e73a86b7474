// Package bug keeps a panic from stopping the server: only the work that set it off fails.
//
// The stack goes to the server's log, and never into the error, which a user may see.
package bug

import (
	"log/slog"
	"runtime/debug"

	"github.com/ogham-db/ogham/internal/errs"
)

// Catch, deferred, turns a panic into an error. What names the work, as in "the call".
func Catch(err *error, what string) {
	if cause := recover(); cause != nil {
		slog.Error("panic", "in", what, "stack", string(debug.Stack()))
		*err = errs.New(errs.Internal, "%s failed unexpectedly (the server's log has details): %v", what, cause)
	}
}

// Contain runs work under Catch, which then also covers a mapped file that is cut short, or whose disk fails.
func Contain(what string, work func() error) (err error) {
	defer Catch(&err, what)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	return work()
}
