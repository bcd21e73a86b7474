// Package verify checks an installation's stored bytes: the catalog, every file that it refers to, push logs and
// cached copies. It reads them all afresh, and changes nothing but a damaged copy.
//
// It may run beside any other work. A file that a kill, a purge or a trim takes away meanwhile is no finding.
package verify

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/segment"
)

const (
	updatePeriod = 200 * time.Millisecond
	// maxUncollectedBytes bounds the files that stay mapped, and so on disk, until the next garbage collection.
	maxUncollectedBytes = 2 << 30
)

// Finding is something that is damaged, missing, or could not be checked.
type Finding struct {
	Server   string `json:"server,omitempty"` // if it is on one server's own disk
	Table    string `json:"table,omitempty"`
	Problem  string `json:"problem"`
	Repaired bool   `json:"repaired,omitempty"`
}

// Checked is the outcome for some files.
type Checked struct {
	Files     int       `json:"files"`
	SizeBytes int64     `json:"sizeBytes"`
	Findings  []Finding `json:"findings,omitempty"`
}

// Add takes in the outcome for more files.
func (c *Checked) Add(more Checked) {
	c.Files, c.SizeBytes, c.Findings = c.Files+more.Files, c.SizeBytes+more.SizeBytes, append(c.Findings, more.Findings...)
}

// Update has the totals so far, and the findings since the update before.
type Update struct {
	Checked
	StoredBytes int64 `json:"storedBytes"` // to be read from deep storage in all
	// Unreferenced counts files that are not committed: still being written, or left for the coordinator to sweep.
	Unreferenced int  `json:"unreferenced"`
	Done         bool `json:"done"`
}

// Run is one verification. It is safe for concurrent use.
type Run struct {
	Send func(Update) error

	mu     sync.Mutex
	update Update
	sent   time.Time
}

// Note takes in an outcome, and sends an update if one is due.
func (r *Run) Note(checked Checked) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.update.Add(checked); len(checked.Findings) == 0 && time.Since(r.sent) < updatePeriod {
		return nil
	}
	update := r.update
	r.update.Findings, r.sent = nil, time.Now()
	return r.Send(update)
}

// Finish sends the last update. Nothing may be noted meanwhile.
func (r *Run) Finish() error {
	r.update.Done = true
	return r.Send(r.update)
}

var (
	errMissing       = errs.New(errs.NotFound, "it is missing")
	uncollectedBytes atomic.Int64
)

// Segment checks every checksum of a local file of a known size, and returns how many rows it has.
func Segment(path string, sizeBytes int64) (rows int, err error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, errMissing
	} else if err != nil {
		return 0, err
	} else if info.Size() != sizeBytes {
		return 0, wrongSize(info.Size(), sizeBytes)
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = errs.New(errs.Corrupt, "the disk cannot read it: %v", cause)
		}
		if uncollectedBytes.Add(sizeBytes) > maxUncollectedBytes {
			uncollectedBytes.Store(0)
			runtime.GC()
		}
	}()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	file, err := segment.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, errMissing
	} else if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.Rows(), file.Verify()
}

func wrongSize(got, want int64) error {
	return errs.New(errs.Corrupt, "it has %d bytes, and should have %d", got, want)
}
