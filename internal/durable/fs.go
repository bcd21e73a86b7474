package durable

import (
	"errors"
	"io"
	"os"
)

// Permissions of what Ogham creates. Users' data is not for other accounts on the machine.
const (
	FileMode = 0o640
	DirMode  = 0o750
)

// File is an open file.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Truncate(sizeBytes int64) error
	Sync() error
}

// FS holds the file operations on which durability depends, so that a test can fail any of them.
type FS interface {
	// OpenFile takes the flags of os.OpenFile.
	OpenFile(path string, flag int) (File, error)
	Rename(from, to string) error
	Remove(path string) error
	// SyncDir makes the creations, renames and removals in dir durable.
	SyncDir(dir string) error
}

// OS is the real file system.
var OS FS = osFS{}

type osFS struct{}

func (osFS) OpenFile(path string, flag int) (File, error) {
	file, err := os.OpenFile(path, flag, FileMode)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (osFS) Rename(from, to string) error { return os.Rename(from, to) }

func (osFS) Remove(path string) error { return os.Remove(path) }

func (osFS) SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
