package server

import (
	"fmt"
	"testing"
	"time"

	"github.com/ogham-db/ogham/test/livecheck"
)

func TestNRQLIsKeptUp(t *testing.T) {
	h := start(t, Config{})
	push := func(ago time.Duration, k string) {
		h.push(fmt.Sprintf(`{"timestamp": %d, "k": %q, "n": %d}`, time.Now().Add(-ago).UnixMilli(), k, ago/time.Minute))
	}
	push(20*time.Minute, "a")
	var followers []*livecheck.Follower
	for _, query := range []string{
		"FROM t SELECT k, n",
		"FROM t SELECT average(n) FACET k",
		"FROM t SELECT rate(count(*), 1 minute), percentile(n, 50) TIMESERIES 10 minutes",
		"FROM t SELECT sum(n) FACET k TIMESERIES 10 minutes SLIDE BY 5 minutes LIMIT 1",
		"FROM t SELECT uniqueCount(n) FACET k TIMESERIES 10 minutes",
		"FROM t SELECT count(*) SINCE 10 minutes ago COMPARE WITH 15 minutes ago TIMESERIES 5 minutes",
	} {
		followers = append(followers, h.stand(query, "dialect", "nrql"))
	}
	push(time.Minute, "b")
	push(30*time.Minute, "b")
	awaitFresh(followers...)
	h.want(followers[1].Rows(), "[[a 20.0] [b 15.5]]")
}
