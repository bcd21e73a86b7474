package durable

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/ogham-db/ogham/internal/errs"
)

const lockFileName = "LOCK"

// LockDir creates dir if need be and claims it until the result is closed or the process ends, however it ends.
// A folder that is already claimed gives an errs.Conflict.
func LockDir(dir string) (io.Closer, error) {
	if err := MkdirAll(OS, dir); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, lockFileName))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	}
	if !locked {
		return nil, errs.New(errs.Conflict, "another Ogham server is using the data folder %s: stop it, or choose another folder", dir)
	}
	return lock, nil
}
