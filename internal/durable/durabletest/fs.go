// Package durabletest lets a test watch, delay or fail the file operations behind durable.FS.
package durabletest

import "github.com/ogham-db/ogham/internal/durable"

// Op names a file operation that changes the disk.
type Op string

// The operations that an FS intercepts.
const (
	Open     Op = "open"
	Write    Op = "write"
	Truncate Op = "truncate"
	Sync     Op = "sync"
	Rename   Op = "rename"
	Remove   Op = "remove"
	SyncDir  Op = "syncdir"
)

// FS is the real file system, with a function that is called before each operation and fails it by
// returning an error. A failed write stores half its bytes.
type FS func(op Op, path string) error

func (before FS) do(op Op, path string, run func() error) error {
	if err := before(op, path); err != nil {
		return err
	}
	return run()
}

// OpenFile implements durable.FS.
func (before FS) OpenFile(path string, flag int) (durable.File, error) {
	opened := &file{path: path, before: before}
	err := before.do(Open, path, func() (err error) {
		opened.File, err = durable.OS.OpenFile(path, flag)
		return err
	})
	if err != nil {
		return nil, err
	}
	return opened, nil
}

// Rename implements durable.FS.
func (before FS) Rename(from, to string) error {
	return before.do(Rename, to, func() error { return durable.OS.Rename(from, to) })
}

// Remove implements durable.FS.
func (before FS) Remove(path string) error {
	return before.do(Remove, path, func() error { return durable.OS.Remove(path) })
}

// SyncDir implements durable.FS.
func (before FS) SyncDir(dir string) error {
	return before.do(SyncDir, dir, func() error { return durable.OS.SyncDir(dir) })
}

type file struct {
	durable.File
	path   string
	before FS
}

func (f *file) WriteAt(p []byte, at int64) (int, error) {
	if err := f.before(Write, f.path); err != nil {
		n, _ := f.File.WriteAt(p[:len(p)/2], at)
		return n, err
	}
	return f.File.WriteAt(p, at)
}

func (f *file) Truncate(sizeBytes int64) error {
	return f.before.do(Truncate, f.path, func() error { return f.File.Truncate(sizeBytes) })
}

func (f *file) Sync() error { return f.before.do(Sync, f.path, f.File.Sync) }
