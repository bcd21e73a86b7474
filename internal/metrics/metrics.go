// Package metrics is the process's Prometheus metrics. Declaring one takes a line:
//
//	var rows = metrics.Counter("ingested_rows_total", "Rows read from streams and files.", "table")
//	rows.WithLabelValues(name).Add(n)
//
// Every name gets the prefix ogham_.
package metrics

import (
	"context"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const prefix = "ogham_"

// Counter declares a number that only grows.
func Counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
}

// Gauge declares a number that goes up and down.
func Gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return promauto.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + name, Help: help}, labels)
}

// Seconds declares a histogram of durations, from a millisecond to some minutes.
func Seconds(name, help string, labels ...string) *prometheus.HistogramVec {
	buckets := prometheus.ExponentialBuckets(0.001, 2.5, 14)
	return promauto.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}, labels)
}

// Report gives a sampled gauge's value for one combination of its labels.
type Report func(value float64, labels ...string)

// Sampled is a gauge whose values are asked for at each scrape.
type Sampled struct {
	description *prometheus.Desc
	sources     sync.Map // of *func(Report)
}

// Sample declares a gauge whose values come from the functions given to From.
func Sample(name, help string, labels ...string) *Sampled {
	sampled := &Sampled{description: prometheus.NewDesc(prefix+name, help, labels, nil)}
	prometheus.MustRegister(sampled)
	return sampled
}

// From adds a source of values until ctx ends. It must be quick, and safe to call from any goroutine.
func (s *Sampled) From(ctx context.Context, source func(Report)) {
	s.sources.Store(&source, nil)
	context.AfterFunc(ctx, func() { s.sources.Delete(&source) })
}

// Describe implements prometheus.Collector.
func (s *Sampled) Describe(to chan<- *prometheus.Desc) { to <- s.description }

// Collect implements prometheus.Collector.
func (s *Sampled) Collect(to chan<- prometheus.Metric) {
	for source := range s.sources.Range {
		(*source.(*func(Report)))(func(value float64, labels ...string) {
			metric, err := prometheus.NewConstMetric(s.description, prometheus.GaugeValue, value, labels...)
			if err != nil {
				metric = prometheus.NewInvalidMetric(s.description, err)
			}
			to <- metric
		})
	}
}

// Handler serves all metrics, with those of the Go runtime and the process.
func Handler() http.Handler {
	return promhttp.HandlerFor(prometheus.DefaultGatherer, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}
