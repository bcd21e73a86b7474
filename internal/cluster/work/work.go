// Package work is what the overlord and the API ask of middle managers.
package work

import (
	"context"
	"io"
	"iter"
	"net/url"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

// Worker is a middle manager as the overlord sees it.
type Worker interface {
	// Capacity returns how many tasks the worker runs at once.
	Capacity() int

	// CheckTask and CheckSupervisor say what is wrong with a spec, as far as that shows without its data.
	CheckTask(ctx context.Context, tenant metadata.Tenant, spec []byte) error
	CheckSupervisor(ctx context.Context, supervisor *metadata.Supervisor) error

	// RunTask runs a started task until it ends or ctx does. The worker commits the task's outcome with its rows;
	// after an error the caller must see that the task is failed.
	RunTask(ctx context.Context, order Order) error

	// RunShare writes the files for some of a task's inputs, which the task's own worker then commits.
	RunShare(ctx context.Context, share Share) (Made, error)

	// Publish publishes the rows that an open cut would have now. It fails with serving.ErrNotHeld if the worker
	// does not read those partitions. Which ones it reads, the worker learns from the catalog.
	Publish(ctx context.Context, cut serving.Cut) error

	// ReaderStatus describes the reading of a cut's partitions.
	ReaderStatus(ctx context.Context, cut serving.Cut) (ReaderStatus, error)
}

// Order is a task to run.
type Order struct {
	Task    metadata.Task
	Spec    []byte
	Helpers []string // the ids of workers among which a big task may be shared
}

// Share is some of a task's inputs.
type Share struct {
	Task   metadata.Task
	Spec   []byte
	Inputs []Input
}

// Input identifies one of those that a spec's source lists.
type Input struct {
	Name      string
	SizeBytes int64
}

// Made is files in deep storage that are not yet committed.
type Made struct {
	Files, Rejects []metadata.File
	Began          time.Time
	Report         metadata.TaskReport
}

// Intake is a middle manager as the API sees it.
type Intake interface {
	// Push returns once the events are durable and the next query would see them.
	Push(ctx context.Context, push Push) (Pushed, error)

	// Load appends files to a table in one commit.
	Load(ctx context.Context, load Load) (Loaded, error)

	// Replay reads rejects again, and stores those that now fit. No reject is ever stored twice.
	Replay(ctx context.Context, replay Replay) (Replayed, error)
}

// Replay chooses rejects of which nothing was stored.
type Replay struct {
	Tenant metadata.Tenant
	Table  string
	Source string // as in sys.rejects; empty for all the table's supervisors
	Spec   []byte // a task without an inputSource; empty for the supervisor's present spec
}

// Replayed is the reply to a replay.
type Replayed struct {
	Replayed   int64 `json:"replayed"`
	ThrownAway int64 `json:"thrownAway"` // by the spec's own rules
	Rejected   int64 `json:"rejected"`   // again
}

// MaxPushBytes limits the events of one push, after decompression.
const MaxPushBytes = 64 << 20

// Push is events for a table, which need not exist yet.
type Push struct {
	Tenant         metadata.Tenant
	Table          string
	Events         []byte // JSON lines, or a JSON array
	IdempotencyKey string // optional
	// Fingerprint, unless zero, stands in for a key: only a retry of this push has the same. It is kept for
	// minutes and in memory, and so costs the catalog nothing.
	Fingerprint uint64
	Op          string // for a keyed table: upsert, which is the default, patch or delete
	// SkipLost gives up the unpublished pushes of a log that is gone or was made anew, and goes on in a new one.
	SkipLost bool
}

// Pushed is the reply to a push.
type Pushed struct {
	Accepted int64 `json:"accepted"`
	Rejected int64 `json:"rejected"`
	Dropped  int64 `json:"dropped,omitempty"` // by the table's rules
	// Duplicate says that an earlier push had the same key; the counts are then that one's.
	Duplicate bool `json:"duplicate,omitempty"`
	// Errors explains the first few rejects. All are in sys.rejects.
	Errors []string `json:"errors,omitempty"`
}

// Load is files for a table, which need not exist yet.
type Load struct {
	Tenant metadata.Tenant
	Table  string
	// Files yields each file in turn; it can be read until the next is asked for. An error fails the load.
	Files       iter.Seq2[File, error]
	Options     url.Values // of the "auto" format
	SkipBadRows bool
	// Spec, unless empty, is a task without an inputSource. It takes the place of the options, and may overwrite.
	Spec []byte
}

// File is one named input.
type File struct {
	Name    string
	Content io.Reader
}

// Loaded is the reply to a load.
type Loaded struct {
	Loaded   int64        `json:"loaded"`
	Rejected int64        `json:"rejected"`
	Columns  types.Schema `json:"columns"`
	Notes    []string     `json:"notes,omitempty"`
}
