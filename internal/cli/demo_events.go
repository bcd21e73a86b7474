package cli

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
)

const (
	visitsPerSecond = 2 // on average
	shopUsers       = 20_000
	shopBatchBytes  = 4 << 20
)

// Each list has its commonest values first.
var (
	shopCountries = []string{"United States", "Germany", "India", "Brazil", "Japan", "Ireland", "France", "Nigeria", "Australia", "Canada"}
	shopPages     = []string{"/", "/search", "/products/kettle", "/products/lamp", "/cart", "/products/desk", "/checkout", "/help"}
	shopSources   = []string{"direct", "search", "newsletter", "social", "partner"}
	shopDevices   = []string{"phone", "desktop", "tablet"}
)

// shop makes up a web shop's visits. Traffic follows the time of day, and checkout has a slow spell every few hours.
type shop struct {
	next time.Time
}

func newShop(after time.Time) *shop {
	s := &shop{next: after}
	s.advance()
	return s
}

// until yields the visits that are due, as batches of JSON lines. A batch lasts until the next is asked for.
func (s *shop) until(now time.Time) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var batch []byte
		for s.next.Before(now) {
			for batch = batch[:0]; s.next.Before(now) && len(batch) < shopBatchBytes; s.advance() {
				batch = appendVisit(batch, s.next)
			}
			if !yield(batch) {
				return
			}
		}
	}
}

func (s *shop) advance() {
	rate := visitsPerSecond * (1 + 0.5*wave(s.next, 24*time.Hour) + 0.15*wave(s.next, 100*time.Minute))
	s.next = s.next.Add(time.Duration(rand.ExpFloat64() / rate * float64(time.Second)))
}

func wave(at time.Time, period time.Duration) float64 {
	return math.Sin(2 * math.Pi * float64(at.UnixNano()%int64(period)) / float64(period))
}

func appendVisit(dst []byte, at time.Time) []byte {
	page, status, latency, revenue := favour(shopPages, rand.Float64()), 200, 40*math.Exp(rand.NormFloat64()/2), 0.0
	failures := 0.005
	if page == "/checkout" && wave(at, 7*time.Hour) > 0.97 {
		latency, failures = latency*12, 0.4
	}
	if rand.Float64() < failures {
		status = 500
	} else if page == "/checkout" {
		revenue = 30 * math.Exp(rand.NormFloat64()/1.5)
	}
	user := rand.IntN(shopUsers)
	return fmt.Appendf(dst, `{"timestamp":%q,"page":%q,"country":%q,"device":%q,"source":%q,"user_id":"u%d","status":%d,"latency_ms":%.0f,"revenue":%.2f}`+"\n",
		chrono.FormatISO(at.UnixMilli()), page, favour(shopCountries, float64(user)/shopUsers), favour(shopDevices, rand.Float64()),
		favour(shopSources, rand.Float64()), user, status, latency, revenue)
}

// favour picks early values more often, given a number spread evenly from 0 to just under 1.
func favour(values []string, even float64) string { return values[int(even*even*float64(len(values)))] }
