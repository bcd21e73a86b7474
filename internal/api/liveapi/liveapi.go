// Package liveapi serves standing queries as server-sent events. docs/live.md describes them.
package liveapi

import (
	"cmp"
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

// heartbeat is the longest silence.
const heartbeat = 10 * time.Second

// API holds what the handler needs.
type API struct {
	Broker *broker.Broker
	Hub    *standing.Hub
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
	out := api.NewEvents(r.Context(), w)
	defer out.Close()
	for {
		events, err := stream.Next(r.Context(), heartbeat)
		if err == nil {
			err = a.Broker.CheckStanding(r.Principal)
		}
		if err == nil && out.Begun() && !r.Serves(r.Cell()) {
			err = errs.New(errs.Unavailable, "the tenant has moved to another cell; connect again")
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !out.Begun():
			return err
		case err != nil:
			return send(out, standing.Event{Kind: standing.EndEvent, Query: wholeStream, Err: err})
		case !listed && !out.Begun() && events[0].Err != nil:
			return events[0].Err
		}
		if err := send(out, events...); err != nil {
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
		format, err := queryapi.EventFormat(name)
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

func send(out *api.Events, events ...standing.Event) error {
	for _, event := range events {
		if err := out.Add(string(event.Kind), event.ID, func(text []byte) []byte { return appendData(text, event) }); err != nil {
			return err
		}
	}
	return out.Flush()
}

func appendData(text []byte, event standing.Event) []byte {
	if text = append(text, '{'); event.Kind != standing.HeartbeatEvent && event.Query != wholeStream {
		text = append(strconv.AppendInt(append(text, `"query":`...), int64(event.Query), 10), ',')
	}
	switch event.Kind {
	case standing.SnapshotEvent:
		text = append(queryapi.AppendColumns(append(text, `"columns":`...), event.Columns), ',')
	case standing.EndEvent:
		kind := errs.KindOf(event.Err)
		failure, _ := json.Marshal(api.ErrorBodyOf(event.Err)) // it is all text
		text = strconv.AppendBool(append(text, `"retry":`...), kind == errs.Unavailable || kind == errs.Overloaded)
		text = append(append(text, `,"error":`...), failure...)
	}
	return append(append(text, event.Change...), '}')
}
