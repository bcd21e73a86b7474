// Package wait sleeps for as long as a context lasts.
package wait

import (
	"context"
	"time"
)

// For returns after a duration, or once ctx ends. It reports whether ctx is still alive.
func For(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
