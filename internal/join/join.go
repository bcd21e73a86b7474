// Package join runs pipelines: SELECTs that join streams on keys within a window of time, and feed a table.
//
// The first stream in FROM leads. Events are written to state files as they are read. Once the watermark has passed
// the window of some leading events, the query engine runs the SELECT over those and over the others' events that
// have the hash of a wanted key. Each leading event is in exactly one such step, with all that it could match, so
// the rows are those of the same SELECT run once over everything.
//
// A step's rows, the offsets read and the list of state files commit together, as a metadata.Checkpoint. Nothing
// else lasts, so after any failure a runner drops what it holds and starts from the checkpoint.
package join

import (
	"encoding/json"
	"strconv"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

const (
	maxDefinitions = 1000 // of streams, and of pipelines, in a tenant
	// formatVersion is that of progress and of state files, whose hashes are vector.HashRows's.
	formatVersion = 1
	// never is a time before any event's.
	never = chrono.MinMillis
)

var pipelines = metadata.NewKind[definition]("pipeline", maxDefinitions)

// definition is a pipeline as it was created.
type definition struct {
	Name  string       `json:"name"`
	Table string       `json:"table"`
	SQL   string       `json:"sql"`
	Owner access.Owner `json:"owner"`
	// Streams are in the order of FROM. Keys says how each is joined, which decides the hashes in its state files.
	Streams        []string `json:"streams"`
	Keys           []string `json:"keys"`
	WindowMillis   int64    `json:"windowMillis"`
	LatenessMillis int64    `json:"latenessMillis"`
}

// source is what sys.rejects calls the pipeline.
func (d *definition) source() string { return "pipeline " + d.Name }

// progress is the part of a checkpoint that only this package reads.
type progress struct {
	Version  int   `json:"version"`
	AtMillis int64 `json:"atMillis"`
	// Events before Watermark are taken to have arrived. Leading events before Joined are through, and so are the
	// others before Forgotten.
	Watermark int64           `json:"watermark"`
	Joined    int64           `json:"joined"`
	Forgotten int64           `json:"forgotten"`
	NextID    int64           `json:"nextId"` // for an event
	Written   int64           `json:"written"`
	Inputs    []inputProgress `json:"inputs"`
	// Rejects have been coming since the first time, and may next be published at the second.
	RejectsSince int64 `json:"rejectsSince,omitempty"`
	RejectsDue   int64 `json:"rejectsDue,omitempty"`
}

// inputProgress is that of one of the streams in FROM.
type inputProgress struct {
	Partitions map[stream.Partition]partitionProgress `json:"partitions"`
	Read       int64                                  `json:"read"`
	Unreadable int64                                  `json:"unreadable"`
	Late       int64                                  `json:"late"`
	Unmatched  int64                                  `json:"unmatched"`
	// Shown counts the unmatched events among the rejects that are not published yet.
	Shown int64 `json:"shown,omitempty"`
}

type partitionProgress struct {
	Next       stream.Position `json:"next"`
	LagRecords int64           `json:"lagRecords,omitempty"`
	clock
	Idle bool `json:"idle,omitempty"`
}

func progressOf(c *metadata.Checkpoint, inputs int) (progress, error) {
	p := progress{Version: formatVersion, Watermark: never, Joined: never, Forgotten: never, Inputs: make([]inputProgress, inputs)}
	if c.Progress == nil {
		return p, nil
	}
	switch err := json.Unmarshal(c.Progress, &p); {
	case p.Version > formatVersion:
		return p, errs.New(errs.Unsupported, "the checkpoint of the pipeline [%s] was written by a newer release; upgrade Ogham", c.Pipeline)
	case err != nil || len(p.Inputs) != inputs:
		return p, errs.New(errs.Corrupt, "the checkpoint of the pipeline [%s] is damaged", c.Pipeline)
	}
	return p, nil
}

// The sets of a checkpoint's files: each input's events, which of those have been matched, and rejects.
func eventsOf(input int) string  { return "events " + strconv.Itoa(input) }
func matchesOf(input int) string { return "matches " + strconv.Itoa(input) }

const rejectsSet = "rejects"

// folderOf returns where a pipeline's files are in deep storage.
func folderOf(table *metadata.Table, c *metadata.Checkpoint) string {
	return table.Folder() + "pipeline-" + c.ID + "/"
}
