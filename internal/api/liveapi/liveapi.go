// Package liveapi serves standing queries as server-sent events. docs/live.md describes them.
package liveapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/api/queryapi"
	"github.com/ogham-db/ogham/internal/api/queryapi/results"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/role/broker"
	"github.com/ogham-db/ogham/internal/standing"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

const (
	defaultHeartbeat = 10 * time.Second
	// A client has writeTimeout to take each piece of writeBytes, and farewellTimeout for the rest once its stream must end.
	writeBytes                    = 256 << 10
	writeTimeout, farewellTimeout = 30 * time.Second, time.Second
)

// API holds what the handler needs.
type API struct {
	Broker *broker.Broker
	Hub    *standing.Hub
	// Heartbeat is the longest silence. Zero means ten seconds.
	Heartbeat time.Duration
}

// Route declares the endpoint.
func (a *API) Route() api.Route {
	return api.Route{Pattern: "POST /api/v1/live", Access: access.Read, On: discovery.Broker, Lasting: true, Handle: a.live}
}

func (a *API) live(w http.ResponseWriter, r *api.Request) error {
	stream, listed, err := a.open(w, r)
	if err != nil {
		return err
	}
	defer stream.Close()
	out := &sender{w: w, connection: http.NewResponseController(w), request: r.Context()}
	defer out.stopWatching()
	for {
		events, err := stream.Next(r.Context(), cmp.Or(a.Heartbeat, defaultHeartbeat))
		if err == nil {
			err = a.Broker.CheckStanding(r.Principal)
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !out.begun():
			return err
		case err != nil:
			return out.send(standing.Event{Kind: standing.EndEvent, Query: wholeStream, Err: err})
		case !listed && !out.begun() && events[0].Err != nil:
			return events[0].Err
		}
		if err := out.send(events...); err != nil {
			return err
		}
	}
}

func (a *API) open(w http.ResponseWriter, r *api.Request) (_ *standing.Stream, listed bool, err error) {
	asked, listed, err := queryapi.ReadSeveral(r)
	if err != nil {
		return nil, listed, err
	}
	requests := make([]*standing.Request, len(asked))
	for i, one := range asked {
		name := strings.ToLower(cmp.Or(one.ResultFormat, "array"))
		if name != "array" && name != "object" {
			return nil, listed, errs.New(errs.Unsupported, "the resultFormat [%.80s] is not supported here; use array or object", one.ResultFormat)
		}
		format, err := results.Named(name + "Lines")
		if err != nil {
			return nil, listed, err
		}
		request, options := a.Broker.Standing(one.Request, name)
		printing := results.Options{Zone: options.Zone, StringifyArrays: options.StringifyArrays}
		request.Print = func(columns types.Schema, a *vector.Arena, rows vector.Batch) []byte {
			return results.NewPrinter(format, columns, printing).Rows(nil, a, rows)
		}
		requests[i] = request
	}
	if !listed {
		w.Header()["X-Druid-SQL-Query-Id"] = []string{requests[0].ID} // Set would respell the name
	}
	stream, err := a.Hub.Open(requests, r.Header.Get("Last-Event-ID"))
	return stream, listed, err
}

// wholeStream is the query of an event that is about none in particular.
const wholeStream = -1

// sender writes events.
type sender struct {
	w          http.ResponseWriter
	connection *http.ResponseController
	request    context.Context
	unwatch    func() bool // nil until the reply has begun
}

func (s *sender) begun() bool { return s.unwatch != nil }

func (s *sender) stopWatching() {
	if s.begun() {
		s.unwatch()
	}
}

func (s *sender) send(events ...standing.Event) error {
	if !s.begun() {
		header := s.w.Header()
		header.Set("Content-Type", "text/event-stream")
		header.Set("Cache-Control", "no-store")
		header.Set("X-Accel-Buffering", "no") // or nginx holds events back
		// A write blocks for as long as the client does not read, so whatever ends the request must end that too.
		s.unwatch = context.AfterFunc(s.request, s.setDeadline)
	}
	var text []byte
	for i, event := range events {
		if text = appendEvent(text, event); len(text) < writeBytes && i < len(events)-1 {
			continue
		}
		for rest := text; len(rest) > 0; rest = rest[min(len(rest), writeBytes):] {
			if err := s.write(rest[:min(len(rest), writeBytes)]); err != nil {
				return errs.New(errs.Canceled, "cannot send the events: %w", err)
			}
		}
		text = text[:0]
	}
	return nil
}

func (s *sender) write(text []byte) error {
	s.setDeadline()
	if _, err := s.w.Write(text); err != nil {
		return err
	}
	if err := s.connection.Flush(); err != nil {
		return err
	}
	return s.connection.SetWriteDeadline(time.Time{})
}

func (s *sender) setDeadline() {
	// If the connection is gone, writing says so.
	if _ = s.connection.SetWriteDeadline(time.Now().Add(writeTimeout)); s.request.Err() != nil {
		_ = s.connection.SetWriteDeadline(time.Now().Add(farewellTimeout))
	}
}

func appendEvent(text []byte, event standing.Event) []byte {
	if text = append(append(text, "event: "...), event.Kind...); event.ID != "" {
		text = append(append(text, "\nid: "...), event.ID...)
	}
	if text = append(text, "\ndata: {"...); event.Kind != standing.HeartbeatEvent && event.Query != wholeStream {
		text = append(strconv.AppendInt(append(text, `"query":`...), int64(event.Query), 10), ',')
	}
	switch event.Kind {
	case standing.SnapshotEvent:
		text = append(appendColumns(append(text, `"columns":`...), event.Columns), ',')
	case standing.EndEvent:
		kind := errs.KindOf(event.Err)
		failure, _ := json.Marshal(api.ErrorBodyOf(event.Err)) // it is all text
		text = strconv.AppendBool(append(text, `"retry":`...), kind == errs.Unavailable || kind == errs.Overloaded)
		text = append(append(text, `,"error":`...), failure...)
	}
	return append(append(text, event.Change...), "}\n\n"...)
}

func appendColumns(text []byte, columns types.Schema) []byte {
	text = append(text, '[')
	for i, column := range columns {
		if i > 0 {
			text = append(text, ',')
		}
		text = types.AppendJSONString(append(text, `{"name":`...), column.Name)
		text = types.AppendJSONString(append(text, `,"type":`...), column.Type.Native())
		text = append(types.AppendJSONString(append(text, `,"sqlType":`...), results.SQLTypeName(column.Type)), '}')
	}
	return append(text, ']')
}
