package monitor

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// batchOf returns what a recorder pushes after record has used it.
func batchOf(t *testing.T, record func(*Recorder)) (events string) {
	r := &Recorder{Push: func(_ context.Context, push work.Push) (work.Pushed, error) {
		if events += string(push.Events); len(push.Events) == 0 || len(push.Events) > work.MaxPushBytes {
			t.Errorf("a push has %d bytes", len(push.Events))
		}
		return work.Pushed{}, nil
	}}
	record(r)
	r.flush(t.Context())
	r.flush(t.Context())
	return events
}

func TestSecretsAreNotRecorded(t *testing.T) {
	for _, text := range []string{
		`SELECT * FROM TABLE(EXTERN('{"type":"http","uris":["https://a.example/?k=hunter2"]}', '{}'))`,
		`SELECT * FROM TABLE(http(URIS => ARRAY['https://u:hunter2@a.example']))`,
		`SELECT * FROM TABLE(EXTREN('{"secretAccessKey":"hunter2`,
		"-- password hunter2\nSELECT 1",
		`{"dataSource":{"type":"external","inputSource":{"key":"hunter2"}}}`,
		"SELECT " + strings.Repeat("a, ", MaxTextBytes) + `FROM TABLE(EXTERN('hunter2'))`,
	} {
		events := batchOf(t, func(r *Recorder) { r.Query(Query{Text: text, Failure: errors.New("cannot read [hunter2]")}) })
		if strings.Contains(events, "hunter2") || !strings.Contains(events, `"outcome":"failed"`) {
			t.Errorf("%.80s is recorded as %.300s", text, events)
		}
	}
}

func TestBatchesAreBounded(t *testing.T) {
	for text, want := range map[string]int{"SELECT 1": maxRecords, strings.Repeat("<", 3*MaxTextBytes): maxBatchBytes / MaxTextBytes} {
		events := batchOf(t, func(r *Recorder) {
			for range 2 * maxRecords {
				r.Query(Query{Text: text})
			}
		})
		if got := strings.Count(events, "\n"); got != want {
			t.Errorf("got %d records, want %d", got, want)
		}
	}
}

func TestItsOwnWorkAndIdleSourcesAreNotRecorded(t *testing.T) {
	events := batchOf(t, func(r *Recorder) {
		r.Query(Query{Table: metadata.IngestionTable})
		r.Ingested(Source{Table: metadata.QueriesTable}, Amounts{Stored: 1})
		r.Ingested(Source{Table: "t"}, Amounts{})
	})
	if events != "" {
		t.Error(events)
	}
}

func TestAmountsAddUp(t *testing.T) {
	events := batchOf(t, func(r *Recorder) {
		r.Ingested(Source{Table: "t"}, Amounts{Stored: 1, LagRecords: 2, LagMillis: 30})
		r.Ingested(Source{Table: "t"}, Amounts{Stored: 4, LagRecords: 5, LagMillis: 6})
	})
	if !strings.HasSuffix(events, `"rows_stored":5,"rows_rejected":0,"rows_filtered":0,"lag_records":7,"lag_ms":30}`+"\n") {
		t.Error(events)
	}
}

func TestItStopsWherePushesAreNotTaken(t *testing.T) {
	for kind, want := range map[errs.Kind]int{errs.Unsupported: 1, errs.Unavailable: 3} {
		pushes := 0
		r := &Recorder{Log: slog.New(slog.DiscardHandler), Push: func(context.Context, work.Push) (work.Pushed, error) {
			pushes++
			return work.Pushed{}, errs.New(kind, "no")
		}}
		for range 3 {
			r.Query(Query{})
			r.flush(t.Context())
		}
		if pushes != want {
			t.Errorf("%v: got %d pushes, want %d", kind, pushes, want)
		}
	}
}
