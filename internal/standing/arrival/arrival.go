// Package arrival brings a stream's new rows from a middle manager to a broker's standing queries.
//
// A broker tells the middle manager each query's interest: the fields that it reads, and simple guards that any
// row which matches it must pass. The middle manager indexes the guards, and answers with only the rows and
// fields that some query may want. The broker has the last word on them, so no plan travels.
//
// The broker pulls, by offset. Ingestion never waits for it, and asking again gives the same rows or ErrLost.
package arrival

import (
	"context"
	"encoding/json"

	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/fragment"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
)

var (
	// ErrLost says that some of the rows asked for were published, and are no longer told apart by offset.
	ErrLost = rpc.Sentinel("rowsLost", errs.New(errs.Unavailable, "the rows were published before they were followed"))
	// ErrForgotten says that the holder does not know a session, which must begin again.
	ErrForgotten = rpc.Sentinel("sessionForgotten", errs.New(errs.Unavailable, "the middle manager has forgotten the standing queries"))
)

// Holder is a middle manager, as a broker that follows it sees it.
type Holder interface {
	// Await returns once there are records after a mark.
	Await(ctx context.Context, after Mark) error
	// Read returns what has come after a mark, and does not wait.
	Read(ctx context.Context, request Request) (Delta, error)
}

// Lanes is the rows that a middle manager has not published.
type Lanes interface {
	AwaitRows(ctx context.Context, after Mark) error
	NewTrail() Trail
}

// Trail reads on through some partitions. One goroutine uses it at a time.
type Trail interface {
	// Next returns a leg for each of the mark's partitions, with about mostRows at most. Errors include ErrLost.
	Next(after Mark, mostRows int) ([]Leg, error)
}

// Mark is a place in some partitions of a table's stream.
type Mark struct {
	Table   metadata.TableID `json:"table"`
	Stream  string           `json:"stream"`
	Offsets []Offset         `json:"offsets"`
	// Sequence, unless zero, is the reader's snapshot. No rows are given that came after a change which that lacks.
	Sequence metadata.Sequence `json:"sequence,omitempty"`
}

// Offset is a place in one partition.
type Offset struct {
	Partition stream.Partition `json:"partition"`
	Offset    stream.Offset    `json:"offset"`
}

// Request reads on, after it has brought a session's interests up to date.
type Request struct {
	Mark
	Session string `json:"session"`
	// Begin starts the session afresh. With nothing to add, that ends it.
	Begin  bool        `json:"begin,omitempty"`
	Add    []*Interest `json:"add,omitempty"`
	Remove []uint64    `json:"remove,omitempty"`
	// Paths are the nested ones whose forms are of interest.
	Paths []string `json:"paths,omitempty"`
}

// Delta is what has come after a mark.
type Delta struct {
	Legs []Leg `json:"legs"` // for each of its partitions
	// Schema covers all of the new rows, wanted or not.
	Schema types.Schema `json:"schema,omitempty"`
	// Forms has, for each of the request's paths, at least those of the new rows.
	Forms []types.Forms `json:"forms,omitempty"`
}

// Leg is what has come in one partition.
type Leg struct {
	To   stream.Offset `json:"to"`
	More bool          `json:"more,omitempty"` // records after To are there already
	// Recipes has those that made the unpublished rows, in order, and ends with the one for the next.
	// Unless it only grows, rows that were seen may have been made again differently.
	Recipes []uint64        `json:"recipes"`
	Spans   []pipeline.Span `json:"-"` // as a Trail gives the rows
	Chunks  []*Chunk        `json:"chunks,omitempty"`
}

// Chunk is some rows, with the fields of the interests that may want them.
type Chunk struct {
	Offsets []int64      `json:"offsets"` // of each row's record; they never fall
	Fields  []Field      `json:"fields"`
	Rows    vector.Batch `json:"-"`
	// Passed lists by interest the rows that passed its guard. Without it, all rows are for each interest that has none.
	Passed map[uint64][]uint32 `json:"passed,omitempty"`
}

type encodedChunk struct {
	*plainChunk
	Encoded []byte `json:"rows"`
}

type plainChunk Chunk

// MarshalJSON implements json.Marshaler.
func (c *Chunk) MarshalJSON() ([]byte, error) {
	encoded, err := c.Rows.AppendBinary(nil, nil)
	if err != nil {
		return nil, err
	}
	return json.Marshal(encodedChunk{(*plainChunk)(c), encoded})
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *Chunk) UnmarshalJSON(data []byte) (err error) {
	decoded := encodedChunk{plainChunk: (*plainChunk)(c)}
	if err := json.Unmarshal(data, &decoded); err != nil {
		return err
	}
	columns := make([]types.Type, len(c.Fields))
	for i, field := range c.Fields {
		columns[i] = field.Type
	}
	c.Rows, err = vector.DecodeBatch(nil, decoded.Encoded, columns)
	return err
}

// Field is a plan.Field that can be compared.
type Field struct {
	Source string     `json:"source"` // a fragment.Field without its type, as JSON
	Type   types.Type `json:"type"`
}

func fieldOf(f plan.Field) Field {
	source, _ := json.Marshal(fragment.Field{Path: f.Path, AsSent: f.AsSent, Listed: f.Listed}) // it is all text
	return Field{string(source), f.Column.Type}
}

func (f Field) planned() (plan.Field, error) {
	var source fragment.Field
	if err := json.Unmarshal([]byte(f.Source), &source); err != nil || len(source.Path) == 0 {
		return plan.Field{}, errs.Invalid("[%.80s] is not a field", f.Source)
	}
	return plan.Field{Column: expr.NewColumn(source.Path[0], f.Type), Path: source.Path, AsSent: source.AsSent, Listed: source.Listed}, nil
}

const (
	awaitCall = rpc.Unary[Mark, rpc.None]("standing.await")
	readCall  = rpc.Unary[Request, Delta]("standing.read")
)

// Serve offers a holder to other processes.
func Serve(server *rpc.Server, h Holder) {
	awaitCall.Handle(server, rpc.NoReply(h.Await))
	readCall.Handle(server, h.Read)
}

// Remote is a Holder in another process.
type Remote struct{ Conn rpc.Conn }

// Await implements Holder.
func (r Remote) Await(ctx context.Context, after Mark) error { return awaitCall.Do(ctx, r.Conn, after) }

// Read implements Holder.
func (r Remote) Read(ctx context.Context, request Request) (Delta, error) {
	return readCall.Call(ctx, r.Conn, request)
}
