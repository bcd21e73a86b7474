package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/errs"
)

// maxSilence is three heartbeats.
const maxSilence = 30 * time.Second

var errSilent = errors.New("it has fallen silent")

// Event is news of a standing query. docs/live.md says what it means.
type Event struct {
	Kind string `json:"-"` // snapshot, update, heartbeat or end
	ID   string `json:"-"`

	Query   *int      `json:"query"`
	Now     string    `json:"now"`
	Columns []Column  `json:"columns"`
	Keys    []int64   `json:"keys"`
	Rows    [][]Value `json:"rows"`
	Remove  []int64   `json:"remove"`
	Order   []int64   `json:"order"`

	Retry bool          `json:"retry"`
	Error api.ErrorBody `json:"error"`
}

// StandingQuery is a query and its context keys.
type StandingQuery struct {
	Query    string         `json:"query"`
	Settings map[string]any `json:"context"`
}

// Live yields the events of one connection. It always ends with an error, which is errs.Unavailable if connecting
// again may help. A lone query's end is that error; in a list, it is an event.
func (c *Client) Live(ctx context.Context, lastEventID string, queries ...StandingQuery) iter.Seq2[*Event, error] {
	return func(yield func(*Event, error) bool) {
		connected, cancel := context.WithCancel(ctx)
		defer cancel()
		watchdog := time.AfterFunc(maxSilence, cancel)
		defer watchdog.Stop()
		reply, err := c.openLive(connected, lastEventID, queries)
		if err == nil {
			defer reply.Close()
		}
		for lines := bufio.NewReader(reply); err == nil; {
			var event *Event
			watchdog.Reset(maxSilence)
			switch event, err = readEvent(lines); {
			case err != nil:
				err = c.unreachable(connected, "lost", err)
			case event.Kind == "end" && (len(queries) == 1 || event.Query == nil):
				if err = (&Refusal{Message: event.Error.ErrorMessage}); event.Retry {
					err = errs.New(errs.Unavailable, "%w", err)
				}
			case watchdog.Stop() && !yield(event, nil):
				return
			}
		}
		if connected.Err() != nil {
			err = c.unreachable(ctx, "gave up on", errSilent)
		}
		yield(nil, err)
	}
}

func (c *Client) openLive(ctx context.Context, lastEventID string, queries []StandingQuery) (io.ReadCloser, error) {
	queries = slices.Clone(queries)
	for i, query := range queries {
		queries[i].Settings = map[string]any{"sqlStringifyArrays": false}
		maps.Copy(queries[i].Settings, query.Settings)
	}
	var asked any = map[string]any{"queries": queries}
	if len(queries) == 1 {
		asked = queries[0]
	}
	request, err := json.Marshal(asked)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {"application/json"}}
	if lastEventID != "" {
		header.Set("Last-Event-ID", lastEventID)
	}
	reply, err := c.post(ctx, c.base.JoinPath("api/v1/live"), header, bytes.NewReader(request))
	passing := []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable}
	if refusal, refused := errors.AsType[*Refusal](err); refused && slices.Contains(passing, refusal.Status) {
		err = errs.New(errs.Unavailable, "%w", err)
	}
	return reply, err
}

func readEvent(lines *bufio.Reader) (*Event, error) {
	event := new(Event)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return nil, err
		}
		switch name, value, _ := bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte(": ")); string(name) {
		case "":
			if event.Kind != "" {
				return event, nil
			}
		case "event":
			event.Kind = string(value)
		case "id":
			event.ID = string(value)
		case "data":
			if err := json.Unmarshal(value, event); err != nil {
				return nil, err
			}
			if len(event.Keys) != len(event.Rows) {
				return nil, errRagged
			}
		}
	}
}

// Answer is the rows of a standing query, as its events have left them.
type Answer struct {
	Columns []Column
	Now     string // the time that the query was told, if it reads the clock

	order []int64
	rows  map[int64][]Value
}

// Apply takes in an event.
func (a *Answer) Apply(event *Event) {
	switch event.Kind {
	case "snapshot":
		*a = Answer{Columns: event.Columns, rows: make(map[int64][]Value, len(event.Keys))}
	case "update":
	default:
		return
	}
	for _, key := range event.Remove {
		delete(a.rows, key)
	}
	if a.Now = event.Now; len(event.Remove) > 0 {
		a.order = slices.DeleteFunc(a.order, func(key int64) bool { return a.rows[key] == nil })
	}
	for i, key := range event.Keys {
		if a.rows[key] == nil {
			a.order = append(a.order, key)
		}
		a.rows[key] = event.Rows[i]
	}
	if event.Order != nil {
		a.order = slices.Clone(event.Order)
	}
}

// Rows returns the rows in order.
func (a *Answer) Rows() [][]Value {
	rows := make([][]Value, len(a.order))
	for i, key := range a.order {
		rows[i] = a.rows[key]
	}
	return rows
}
