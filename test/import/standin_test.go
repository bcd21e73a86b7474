package druidimport_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/client"
)

// standIn is an Ogham that also answers the few requests in which the import leans on Druid's own ways.
// It shows each time chunk as one segment.
type standIn struct{ behind *client.Client }

func startStandIn(t *testing.T) string {
	address := startOgham(t)
	s, forward := standIn{must(client.New(address, ""))}, relayTo(address)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		var answer func(*http.Request) any
		switch path := r.URL.Path; {
		case path == "/druid/v2":
			answer = s.query
		case strings.HasSuffix(path, "/segments"):
			answer = func(r *http.Request) any { return s.segments(r, strings.Split(path, "/")[6]) }
		case strings.Contains(path, "/supervisor/") && strings.HasSuffix(path, "/status"):
			answer = s.status
		default:
			forward.ServeHTTP(w, r)
			return
		}
		defer func() {
			if failure := recover(); failure != nil {
				http.Error(w, failure.(error).Error(), http.StatusInternalServerError)
			}
		}()
		_ = json.NewEncoder(w).Encode(answer(r)) // the import may have hung up
	})
}

func (s standIn) ask(r *http.Request, method, path string, body, result any, names ...string) {
	must(0, s.behind.Do(r.Context(), client.Request{Method: method, Path: path, Names: names, Body: body}, result))
}

type listedSegment struct {
	Identifier string `json:"identifier"`
	Interval   string `json:"interval"`
	Version    string `json:"version"`
}

func (s standIn) segments(r *http.Request, table string) (merged []listedSegment) {
	var all []listedSegment
	s.ask(r, "GET", "/druid/coordinator/v1/metadata/segments?datasources="+table, nil, &all)
	positions := map[string]int{}
	for _, segment := range all {
		if at, seen := positions[segment.Interval]; seen {
			merged[at].Identifier += "+" + segment.Identifier
		} else {
			positions[segment.Interval], merged = len(merged), append(merged, segment)
		}
	}
	return merged
}

func (s standIn) query(r *http.Request) any {
	text := must(io.ReadAll(r.Body))
	var query object
	var named struct {
		DataSource string
		Intervals  struct{ Segments []struct{ Itvl, Ver string } }
	}
	must(0, json.Unmarshal(text, &query))
	var reply []map[string]json.RawMessage
	if _, plain := query["intervals"].([]any); plain {
		s.ask(r, "POST", "/druid/v2", query, &reply)
		return reply
	}
	must(0, json.Unmarshal(text, &named))
	wanted := named.Intervals.Segments[0]
	query["intervals"] = []string{wanted.Itvl}
	if query["queryType"] == "segmentMetadata" {
		query["merge"] = true
	}
	s.ask(r, "POST", "/druid/v2", query, &reply)
	for _, segment := range s.segments(r, named.DataSource) {
		start, end, _ := strings.Cut(segment.Interval, "/")
		if query["merge"] == true && segment.Version == wanted.Ver && start <= wanted.Itvl && wanted.Itvl < end {
			reply[0]["id"] = must(json.Marshal(segment.Identifier))
		}
	}
	return reply
}

// status shows offsets only as Druid does, as a lag behind the topic's end.
func (s standIn) status(r *http.Request) any {
	var status struct {
		Payload struct {
			Suspended      bool
			CurrentOffsets map[string]int64
		}
	}
	s.ask(r, "GET", r.URL.Path, nil, &status)
	ends, lags, now := object{}, object{}, time.Now()
	for partition, offset := range status.Payload.CurrentOffsets {
		ends[partition], lags[partition] = offset+7, 7
	}
	return object{"generationTime": now, "payload": object{
		"suspended": status.Payload.Suspended, "latestOffsets": ends, "minimumLag": lags, "offsetsLastUpdated": now,
	}}
}
