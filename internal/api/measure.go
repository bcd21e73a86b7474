package api

import (
	"net/http"
	"strings"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/metrics"
)

var (
	requests       = metrics.Counter("requests_total", "Requests answered, by route and outcome.", "route", "outcome")
	requestSeconds = metrics.Seconds("request_seconds", "How long requests took, by route.", "route")
	queries        = metrics.Counter("queries_total", "Queries answered, by outcome.", "outcome")
	querySeconds   = metrics.Seconds("query_seconds", "How long queries took, with the sending of their results.").WithLabelValues()
	queriesRunning = metrics.Gauge("queries_running", "Queries that are running or waiting their turn.").WithLabelValues()
)

// measured returns a route's handler with its requests counted and timed.
func measured(route Route) Handler {
	isQuery := route.On == discovery.Broker && strings.HasPrefix(route.Pattern, http.MethodPost) && !route.Lasting
	return func(w http.ResponseWriter, r *Request) error {
		began, outcome := time.Now(), "aborted"
		if isQuery {
			queriesRunning.Inc()
		}
		defer func() {
			seconds := time.Since(began).Seconds()
			requests.WithLabelValues(route.Pattern, outcome).Inc()
			requestSeconds.WithLabelValues(route.Pattern).Observe(seconds)
			if isQuery {
				queriesRunning.Dec()
				queries.WithLabelValues(outcome).Inc()
				querySeconds.Observe(seconds)
			}
		}()
		err := route.Handle(w, r)
		if outcome = "ok"; err != nil {
			outcome = failureOf(err).code
		}
		return err
	}
}
