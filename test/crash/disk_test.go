package crash

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing/fstest"

	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/durable/durabletest"
)

// commit is the step that makes a change to the catalog durable. SQLite is trusted to do that whole or not at all.
const commit durabletest.Op = "commit"

// atomicBytes is the longest write that is taken to lie in one sector, and so never to be torn.
const atomicBytes = 16

// step is an operation that changes what is stored.
type step struct {
	op   durabletest.Op
	path string // within the disk
}

func (s step) String() string {
	for _, kind := range []string{".log", ".segment", ".deletions", catalogFile} {
		if strings.Contains(s.path, kind) {
			return fmt.Sprint(s.op, " of ", strings.TrimPrefix(kind, "."))
		}
	}
	top, _, _ := strings.Cut(s.path, "/")
	return fmt.Sprint(s.op, " in ", top)
}

// verdict is what becomes of a step. A write that is not done stores half its bytes.
type verdict struct {
	skipped bool
	err     error
}

// disk is a real folder, beside a model of what would be left of it after a power cut: of a file, what was synced;
// of a folder, the names that it had when it was synced; and any part of the rest.
type disk struct {
	root string

	mu           sync.Mutex
	judge        func(step) verdict // called under mu, before each step; may be nil
	names        map[string]*content
	syncedNames  map[string]*content
	syncedFolder map[string]bool
	catalog      map[string][]byte
}

type content struct {
	synced   []byte
	unsynced []change
}

// change is a write or, without data, a truncation.
type change struct {
	at   int
	data []byte
}

func (c change) apply(data []byte) []byte {
	end := c.at + len(c.data)
	if data = append(data, make([]byte, max(0, end-len(data)))...); c.data == nil {
		return data[:end]
	}
	copy(data[c.at:], c.data)
	return data
}

const catalogFile = "catalog.db"

// newDisk fills an empty folder with an image, all of which counts as synced.
func newDisk(root string, from image) (*disk, error) {
	d := &disk{root: root, names: map[string]*content{}, syncedFolder: map[string]bool{".": true}, catalog: map[string][]byte{}}
	for path, file := range from {
		if strings.HasPrefix(path, catalogFile) {
			d.catalog[path] = file.Data
			continue
		}
		d.names[path] = &content{synced: file.Data}
		for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
			d.syncedFolder[dir] = true
		}
	}
	d.syncedNames = maps.Clone(d.names)
	return d, os.CopyFS(root, fstest.MapFS(from))
}

func (d *disk) setJudge(judge func(step) verdict) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.judge = judge
}

// do takes one step at a time. Unless it is skipped, it runs.
func (d *disk) do(op durabletest.Op, path string, run func(path string) error, skip func(failed bool)) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var v verdict
	if path = d.within(path); d.judge != nil {
		v = d.judge(step{op, path})
	}
	if !v.skipped {
		if err := run(path); err != nil {
			return err
		}
	} else if skip != nil {
		skip(v.err != nil)
	}
	return v.err
}

func (d *disk) within(path string) string {
	path, _ = filepath.Rel(d.root, path) // both are absolute
	return path
}

// committing is a metadata.Options.Committing.
func (d *disk) committing(run func() error) error {
	return d.do(commit, filepath.Join(d.root, catalogFile), func(string) error {
		err := run()
		for _, name := range []string{catalogFile, catalogFile + "-wal"} {
			d.catalog[name], _ = os.ReadFile(filepath.Join(d.root, name)) // to SQLite, no journal is an empty one
		}
		return err
	}, nil)
}

func (d *disk) OpenFile(path string, flag int) (opened durable.File, err error) {
	if flag&os.O_CREATE == 0 {
		opened, err = durable.OS.OpenFile(path, flag)
		d.mu.Lock()
		defer d.mu.Unlock()
		return &file{opened, d, path, d.names[d.within(path)]}, err
	}
	made := new(content)
	err = d.do(durabletest.Open, path, func(name string) (err error) {
		if opened, err = durable.OS.OpenFile(path, flag); err == nil {
			d.names[name] = made
		}
		return err
	}, nil)
	return &file{opened, d, path, made}, err
}

func (d *disk) Rename(from, to string) error {
	return d.do(durabletest.Rename, to, func(name string) error {
		d.names[name] = d.names[d.within(from)]
		delete(d.names, d.within(from))
		return os.Rename(from, to)
	}, nil)
}

func (d *disk) Remove(path string) error {
	return d.do(durabletest.Remove, path, func(name string) error {
		delete(d.names, name)
		return os.Remove(path)
	}, nil)
}

func (d *disk) SyncDir(dir string) error {
	if !filepath.IsLocal(d.within(dir)) {
		return nil
	}
	return d.do(durabletest.SyncDir, dir, func(name string) error {
		maps.DeleteFunc(d.syncedNames, func(path string, _ *content) bool { return filepath.Dir(path) == name })
		entries, err := os.ReadDir(dir)
		for _, entry := range entries {
			if path := filepath.Join(name, entry.Name()); entry.IsDir() {
				d.syncedFolder[path] = true
			} else if d.names[path] != nil {
				d.syncedNames[path] = d.names[path]
			}
		}
		return err
	}, nil)
}

type file struct {
	durable.File
	disk    *disk
	path    string
	content *content
}

func (f *file) WriteAt(p []byte, at int64) (n int, err error) {
	write := func(p []byte) (err error) {
		if n, err = f.File.WriteAt(p, at); n > 0 {
			f.content.unsynced = append(f.content.unsynced, change{int(at), slices.Clone(p)})
		}
		return err
	}
	err = f.disk.do(durabletest.Write, f.path, func(string) error { return write(p) }, func(bool) {
		if len(p) > atomicBytes {
			_ = write(p[:len(p)/2]) // it has failed already
		}
	})
	return n, err
}

func (f *file) Truncate(sizeBytes int64) error {
	return f.disk.do(durabletest.Truncate, f.path, func(string) error {
		f.content.unsynced = append(f.content.unsynced, change{at: int(sizeBytes)})
		return f.File.Truncate(sizeBytes)
	}, nil)
}

// Sync behaves as Linux does when it fails: the bytes can still be read, but no later sync will store them.
func (f *file) Sync() error {
	c := f.content
	return f.disk.do(durabletest.Sync, f.path, func(string) error {
		c.synced, c.unsynced = c.after(func(whole change) *change { return &whole }), nil
		return nil
	}, func(failed bool) {
		if failed {
			c.unsynced = nil
		}
	})
}

// after returns the bytes with what is left of each unsynced change.
func (c *content) after(left func(change) *change) []byte {
	data := slices.Clone(c.synced)
	for _, whole := range c.unsynced {
		if part := left(whole); part != nil {
			data = part.apply(data)
		}
	}
	return data
}

// image is the files of a data folder.
type image fstest.MapFS

func (i image) digest() [sha256.Size]byte {
	hash := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(i)) {
		fmt.Fprintln(hash, path, len(i[path].Data))
		if !strings.HasPrefix(path, catalogFile) || len(i[path].Data) < 64 {
			hash.Write(i[path].Data)
		} else { // a journal is long, and each of its frames has a checksum of all before it
			hash.Write(i[path].Data[max(0, len(i[path].Data)-8<<10):])
		}
	}
	return [sha256.Size]byte(hash.Sum(nil))
}

// outage says what survives of all that was not synced.
type outage struct {
	name     string
	survives func() bool
	tear     func(length int) int
}

var (
	killed   = outage{"a kill", func() bool { return true }, func(length int) int { return length }}
	powerCut = outage{"a power cut", func() bool { return false }, nil}
)

func tornPowerCut(random *rand.Rand) outage {
	return outage{"a power cut that tears writes", func() bool { return random.IntN(3) > 0 }, func(length int) int { return min(length, 1+random.IntN(2*length)) }}
}

// imageAfter returns what an outage would leave now. The caller holds mu.
func (d *disk) imageAfter(o outage) image {
	left, folders := image{}, maps.Clone(d.syncedFolder)
	for name, data := range d.catalog {
		left[name] = &fstest.MapFile{Data: data}
	}
	paths := slices.Sorted(maps.Keys(d.names))
	for _, path := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(paths, maps.Keys(d.syncedNames))))) {
		c := d.syncedNames[path]
		if o.survives() {
			c = d.names[path]
		}
		for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
			if _, decided := folders[dir]; !decided {
				folders[dir] = o.survives()
			}
			if !folders[dir] {
				c = nil
			}
		}
		if c == nil {
			continue
		}
		left[path] = &fstest.MapFile{Mode: fs.FileMode(durable.FileMode), Data: c.after(func(part change) *change {
			if !o.survives() {
				return nil
			} else if len(part.data) > atomicBytes {
				part.data = part.data[:o.tear(len(part.data))]
			}
			return &part
		})}
	}
	return left
}

func (d *disk) suffer(o outage) image {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.imageAfter(o)
}
