package avatica

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/api/queryapi/results"
	"github.com/ogham-db/ogham/internal/bug"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/role/broker"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

const (
	cursorIdleTime = 5 * time.Minute
	// The driver asks for 100 rows at a time, which would spend most of a large result on round trips.
	minFrameRows  = 2000
	maxFrameRows  = 50_000
	maxFrameBytes = 4 << 20
)

// cursor is a running query, which stays one batch ahead of the frames that have been read.
type cursor struct {
	stop    context.CancelFunc
	batches chan []byte // rows as lines of JSON
	err     error       // set before batches is closed

	mu      sync.Mutex
	idle    *time.Timer // stops the query; runs only between reads
	pending []byte
	offset  int64
}

type frame struct {
	Offset int64           `json:"offset"`
	Done   bool            `json:"done"`
	Rows   json.RawMessage `json:"rows"`
}

// newCursor returns the context that the query must run in.
func newCursor() (*cursor, context.Context) {
	ctx, stop := context.WithCancel(context.Background())
	c := &cursor{stop: stop, batches: make(chan []byte), idle: time.AfterFunc(cursorIdleTime, stop)}
	c.idle.Stop()
	return c, ctx
}

// fill runs the statement, and closes it.
func (c *cursor) fill(statement *broker.Statement) {
	defer close(c.batches)
	defer statement.Close()
	defer bug.Catch(&c.err, "the query")
	printRows := rowPrinter(statement.Columns, statement.Options.Zone)
	c.err = statement.Run(func(a *vector.Arena, batch vector.Batch) error {
		select {
		case c.batches <- printRows(a, batch):
			return nil
		case <-statement.Context().Done():
			return context.Cause(statement.Context())
		}
	})
}

// read returns the next frame. After an error or the last frame, the cursor is of no more use.
func (c *cursor) read(offset int64, wantedRows int) (frame, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle.Stop()
	if offset != c.offset {
		return frame{}, errs.Invalid("the result is at row %d, and cannot be read from row %d", c.offset, offset)
	}
	end, rows := offset+int64(min(max(wantedRows, minFrameRows), maxFrameRows)), []byte{'['}
	for ; c.hasRow() && c.offset < end && len(rows) < maxFrameBytes; c.offset++ {
		var row []byte
		row, c.pending, _ = bytes.Cut(c.pending, []byte{'\n'})
		rows = append(append(rows, row...), ',')
	}
	next := frame{Offset: offset, Done: !c.hasRow(), Rows: append(bytes.TrimSuffix(rows, []byte{','}), ']')}
	if next.Done {
		return next, c.err
	}
	c.idle.Reset(cursorIdleTime)
	return next, nil
}

// hasRow waits until there is another row, or the query has ended.
func (c *cursor) hasRow() bool {
	for more := true; more && len(c.pending) == 0; {
		c.pending, more = <-c.batches
	}
	return len(c.pending) > 0
}

// rowPrinter prints as the SQL endpoint does, but for times: the driver takes those as milliseconds,
// or for a date days, on the clock of the query's zone.
func rowPrinter(columns types.Schema, zone *chrono.Zone) func(*vector.Arena, vector.Batch) []byte {
	printed := slices.Clone(columns)
	for i, column := range columns {
		if column.Type.IsTime() {
			printed[i].Type = types.Long
		}
	}
	lines, _ := results.Named("arrayLines") // which exists
	printer := results.NewPrinter(lines, printed, results.Options{Zone: zone})
	return func(a *vector.Arena, batch vector.Batch) []byte {
		batch.Columns = slices.Clone(batch.Columns)
		for i, column := range columns {
			if column.Type.IsTime() {
				batch.Columns[i] = localTimes(batch.Columns[i].Flatten(a), column.Type, zone)
			}
		}
		return printer.Rows(nil, a, batch)
	}
}

func localTimes(flat *vector.Vector, t types.Type, zone *chrono.Zone) *vector.Vector {
	local := *flat
	local.Longs = make([]int64, flat.Len)
	for row := range local.Longs {
		if local.Longs[row] = zone.ToLocal(flat.Longs[row]); t == types.Date {
			local.Longs[row] = (local.Longs[row] - (local.Longs[row]%chrono.Day+chrono.Day)%chrono.Day) / chrono.Day
		}
	}
	return &local
}
