package errs

import (
	"errors"
	"time"
)

type later struct {
	error
	wait time.Duration
}

func (l *later) Unwrap() error { return l.error }

// Later adds to an error how long to wait before trying again, unless that is zero.
func Later(wait time.Duration, err error) error {
	if wait == 0 {
		return err
	}
	return &later{err, wait}
}

// WaitOf returns what Later added, or zero.
func WaitOf(err error) time.Duration {
	if l, ok := errors.AsType[*later](err); ok {
		return l.wait
	}
	return 0
}
