package druidimport

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/gofrs/flock"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
)

const (
	journalFormat  = "ogham import druid"
	journalVersion = 1
	// maxKeptTotals keeps the journal of a wide table small. They only have to show that someone has changed a chunk.
	maxKeptTotals = 16
)

// journal is a file of JSON lines that says what the import has put in Ogham. It is safe for concurrent use.
type journal struct {
	lock *flock.Flock
	file *os.File

	mutex   sync.Mutex
	records map[string][]record // by table
	notes   map[string]string
}

// record says that the rows of a stretch of time are the import's own. Without a digest they are unfinished,
// or out of date.
type record struct {
	Chunk  chrono.Interval `json:"chunk"`
	Digest string          `json:"digest,omitempty"`
	Rows   int64           `json:"rows,omitempty"`
	Totals []total         `json:"totals,omitempty"`
}

func (r record) span() chrono.Interval { return r.Chunk }

// entry is a line: the first, a table's record, or a note.
type entry struct {
	Format  string  `json:"format,omitempty"`
	Version int     `json:"version,omitempty"`
	Table   string  `json:"table,omitempty"`
	Record  *record `json:"record,omitempty"`
	Subject string  `json:"subject,omitempty"`
	Note    string  `json:"note,omitempty"`
}

func openJournal(path string) (_ *journal, err error) {
	j := &journal{lock: flock.New(path), records: map[string][]record{}, notes: map[string]string{}}
	switch locked, err := j.lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("open the journal: %w", err)
	case !locked:
		return nil, errs.New(errs.Conflict, "another import is using the journal %s", path)
	}
	if j.file, err = os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0); err == nil {
		err = j.replay()
	}
	if err != nil {
		j.close()
		return nil, fmt.Errorf("the journal %s: %w", path, err)
	}
	return j, nil
}

func (j *journal) close() {
	_, _ = j.file.Close(), j.lock.Close() // each line was synced, and a nil file only gives an error
}

func (j *journal) replay() error {
	lines, wholeBytes := bufio.NewReader(j.file), 0
	for number := 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		var e entry
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case number == 1 && len(line) == 0:
			return j.write(entry{Format: journalFormat, Version: journalVersion})
		case number > 1 && err != nil: // a last line that was cut short never took effect
			return j.file.Truncate(int64(wholeBytes))
		case err != nil, json.Unmarshal(line, &e) != nil, number == 1 && e.Format != journalFormat, e.Record != nil && e.Record.Chunk.Empty():
			return errs.Invalid("line %d is not from an import; name another file with --journal", number)
		case e.Version > journalVersion:
			return errs.Invalid("it is from a newer release")
		}
		j.apply(e)
		wholeBytes += len(line)
	}
}

func (j *journal) apply(e entry) {
	if e.Record == nil {
		j.notes[e.Subject] = e.Note
		return
	}
	records := j.records[e.Table]
	from, to := overlapping(records, e.Record.Chunk)
	replacement := []record{*e.Record}
	for _, old := range records[from:to] {
		for _, rest := range old.Chunk.Subtract(e.Record.Chunk) {
			replacement = append(replacement, record{Chunk: rest})
		}
	}
	slices.SortFunc(replacement, func(a, b record) int { return a.Chunk.Compare(b.Chunk) })
	j.records[e.Table] = slices.Replace(records, from, to, replacement...)
}

func (j *journal) write(e entry) error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if err := cmp.Or(json.NewEncoder(j.file).Encode(e), j.file.Sync()); err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	j.apply(e)
	return nil
}

func (j *journal) put(table string, r record) error {
	r.Totals = r.Totals[:min(len(r.Totals), maxKeptTotals)]
	return j.write(entry{Table: table, Record: &r})
}

func (j *journal) recordsOf(table string) []record {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return slices.Clone(j.records[table])
}

// copied returns a chunk's record, if its segments are still those that were copied.
func (j *journal) copied(table string, c chunk) (record, bool) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	records := j.records[table]
	if from, to := overlapping(records, c.Interval); from < to && records[from].Chunk == c.Interval && records[from].Digest == c.digest() {
		return records[from], true
	}
	return record{}, false
}

func (j *journal) noted(subject string) string {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.notes[subject]
}

func (j *journal) note(subject, note string) error {
	if j.noted(subject) == note {
		return nil
	}
	return j.write(entry{Subject: subject, Note: note})
}
