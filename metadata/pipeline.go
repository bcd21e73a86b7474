package metadata

import (
	"encoding/json"
	"iter"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
)

// StateFileSuffix ends the key of each of a checkpoint's files.
const StateFileSuffix = ".state"

// Checkpoints holds, by name, how far each pipeline has come. One exists for as long as its pipeline does.
var Checkpoints = NewKind[Checkpoint]("checkpoint", 0)

// Checkpoint is all that a server needs to carry on with a pipeline. It commits with the rows that the pipeline wrote.
type Checkpoint struct {
	Pipeline string  `json:"pipeline"`
	Table    TableID `json:"table"`
	// ID tells the pipeline from earlier ones of its name.
	ID string `json:"id"`
	// Number rises with every change, so that whoever began from an earlier checkpoint cannot commit.
	Number int64 `json:"number"`
	// Server is the middle manager that the overlord has chosen, if any.
	Server    string `json:"server,omitempty"`
	Suspended bool   `json:"suspended,omitempty"`
	Failure   string `json:"failure,omitempty"`
	// Files are in the table's folder, in sets that package join names. Progress is that package's too.
	Files    map[string][]StateFile `json:"files,omitempty"`
	Progress json.RawMessage        `json:"progress,omitempty"`
}

// StateFile is rows that a pipeline keeps in deep storage. The file never changes.
type StateFile struct {
	Key       string          `json:"key"`
	SizeBytes int64           `json:"bytes"`
	Times     chrono.Interval `json:"times"`
	Rows      int64           `json:"rows"`
	// Done counts the rows that are of no more use.
	Done int64 `json:"done,omitempty"`
}

// AllFiles yields the files of every set.
func (c *Checkpoint) AllFiles() iter.Seq[StateFile] {
	return func(yield func(StateFile) bool) {
		for _, files := range c.Files {
			for _, file := range files {
				if !yield(file) {
					return
				}
			}
		}
	}
}

// ChangeCheckpoint stores what change makes of a copy of a checkpoint, under the next number.
func (e Edit) ChangeCheckpoint(tenant Tenant, known *Checkpoint, change func(*Checkpoint)) {
	next := *known
	change(&next)
	next.Number++
	Checkpoints.put(e.writing, tenant, next.Pipeline, &next)
}

// ErrCheckpointMoved is the failure of a server that no longer has the latest word on a pipeline.
var ErrCheckpointMoved = errs.New(errs.Conflict, "the pipeline was changed, or given to another server")

// putCheckpoint stores the checkpoint, if any, that follows the present one.
func (w *writing) putCheckpoint(table *Table, next *Checkpoint) error {
	if next == nil {
		return nil
	}
	known := Checkpoints.Get(w.before, table.Tenant, next.Pipeline)
	if known == nil || known.ID != next.ID || known.Number != next.Number-1 {
		return ErrCheckpointMoved
	}
	had := map[string]bool{}
	for file := range known.AllFiles() {
		had[file.Key] = true
	}
	for file := range next.AllFiles() {
		if !had[file.Key] && w.row(`SELECT 1 FROM condemned WHERE file_key = $1`, []any{file.Key}, new(int)) {
			return errs.New(errs.Conflict, "the table was purged while the pipeline's state was being written")
		}
	}
	Checkpoints.put(w, table.Tenant, next.Pipeline, next)
	return nil
}

// stateFiles returns the size of each file of every checkpoint, by key.
func (s *statements) stateFiles() map[string]int64 {
	var checkpoint *Checkpoint
	sizes := map[string]int64{}
	s.each(`SELECT body FROM documents WHERE kind = $1 AND body <> 'null'`, []any{Checkpoints.name}, func() {
		for file := range checkpoint.AllFiles() {
			sizes[file.Key] = file.SizeBytes
		}
	}, asJSON(&checkpoint))
	return sizes
}
