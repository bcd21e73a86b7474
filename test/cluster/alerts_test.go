//go:build unix

package cluster

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
)

func TestIncidentsOutliveTheirLeader(t *testing.T) {
	c := startCluster(t)
	// The webhook answers a request only when it is told to.
	bodies, answers := make(chan string, 100), make(chan struct{})
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
		select {
		case <-answers:
		case <-r.Context().Done():
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(webhook.Close)
	must := func(request, body, text string) {
		t.Helper()
		c.await(func() error { return c.expect(c.front(), request, body, http.StatusOK, text) })
	}
	set := func(level int) { must("POST /api/v1/tables/t/events", fmt.Sprintf(`{"level": %d}`, level), "") }
	hear := func(status string) (body string) {
		t.Helper()
		select {
		case body = <-bodies:
		case <-time.After(patience):
		}
		if !strings.Contains(body, `"status":"`+status+`"`) {
			t.Fatalf("want a notice that is %s, got %q", status, body)
		}
		return body
	}
	accept := func() {
		answers <- struct{}{}
		must("GET /api/v1/receivers", "", `"waiting":0`)
	}
	incidentOf := func(body string) string {
		id, _, _ := strings.Cut(body, "-")
		return id
	}

	set(9)
	must("POST /api/v1/receivers/ops", `{"url": "`+webhook.URL+`"}`, "")
	must("POST /api/v1/alerts/high", `{"query": "SELECT LATEST(level) FROM t", "condition": {"op": ">", "threshold": 5}, "everySeconds": 1, "receivers": ["ops"]}`, "")
	opening := hear("firing")
	accept()
	first := c.leader(discovery.Coordinator)
	first.Kill()
	must("GET /api/v1/alerts/high", "", `"state":"firing","value":9`) // which the new leader has found for itself
	c.start(first)
	set(1)
	if closing := hear("resolved"); incidentOf(closing) != incidentOf(opening) {
		t.Fatalf("%s does not close %s", closing, opening)
	}
	accept()

	set(8)
	unanswered := hear("firing")
	c.leader(discovery.Coordinator).Kill()
	if repeat := hear("firing"); repeat != unanswered || incidentOf(repeat) == incidentOf(opening) {
		t.Fatalf("after %s and %s came %s", opening, unanswered, repeat)
	}
	accept()
	must("POST /druid/v2/sql", `{"query": "SELECT COUNT(*), COUNT(closed_at) FROM sys.incidents", "resultFormat": "array"}`, "[[2,1]]")
	if len(bodies) > 0 {
		t.Fatalf("there was also %s", <-bodies)
	}
}
