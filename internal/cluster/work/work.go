// Package work is what the overlord and the API ask of middle managers.
package work

import (
	"context"
	"io"
	"iter"
	"net/url"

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
	RunTask(ctx context.Context, task metadata.Task, spec []byte) error

	// Supervise sets the whole list of supervisors whose streams the worker reads. A changed spec is taken in
	// place. It returns once consumers that were left out have published their rows and stopped.
	Supervise(ctx context.Context, supervisors []*metadata.Supervisor) error

	// StreamStatus describes a supervisor's consumer, or fails with errs.NotFound.
	StreamStatus(ctx context.Context, supervisor *metadata.Supervisor) (StreamStatus, error)

	// Flush publishes all the live rows that a query on the table would see now.
	Flush(ctx context.Context, table metadata.TableID) error
}

// StreamStatus is how a consumer is doing.
type StreamStatus struct {
	Connected bool
	Current   metadata.Offsets // how far rows can be queried
	Latest    metadata.Offsets // the ends of the partitions when last seen
	Rows      metadata.RowStats
	Problems  []string // what is failing now
}

// State returns Druid's state and detailed state for the supervisor.
func (s StreamStatus) State(supervisor *metadata.Supervisor) (state, detailed string) {
	switch {
	case supervisor.Suspended:
		return "SUSPENDED", "SUSPENDED"
	case len(s.Problems) > 0 && !s.Connected:
		return "UNHEALTHY_SUPERVISOR", "UNABLE_TO_CONNECT_TO_STREAM"
	case len(s.Problems) > 0:
		return "UNHEALTHY_TASKS", "UNHEALTHY_TASKS"
	case !s.Connected:
		return "PENDING", "CONNECTING_TO_STREAM"
	}
	return "RUNNING", "RUNNING"
}

// Intake is a middle manager as the API sees it.
type Intake interface {
	// Push returns once the events are durable and the next query would see them.
	Push(ctx context.Context, push Push) (Pushed, error)

	// Load appends files to a table in one commit.
	Load(ctx context.Context, load Load) (Loaded, error)
}

// MaxPushBytes limits the events of one push, after decompression.
const MaxPushBytes = 64 << 20

// Push is events for a table, which need not exist yet.
type Push struct {
	Tenant         metadata.Tenant
	Table          string
	Events         []byte // JSON lines, or a JSON array
	IdempotencyKey string // optional
}

// Pushed is the reply to a push.
type Pushed struct {
	Accepted int64 `json:"accepted"`
	Rejected int64 `json:"rejected"`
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
}
