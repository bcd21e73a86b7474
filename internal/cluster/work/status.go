package work

import (
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

// RateWindows are the spans over which rates are averaged.
var RateWindows = [...]time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute}

// RowRates is spec.RowStats for each second.
type RowRates struct {
	Processed          float64 `json:"processed"`
	ProcessedBytes     float64 `json:"processedBytes"`
	ProcessedWithError float64 `json:"processedWithError"`
	ThrownAway         float64 `json:"thrownAway"`
	Unparseable        float64 `json:"unparseable"`
}

// RatesOf returns the rates if the counts were those of one second.
func RatesOf(s spec.RowStats) RowRates {
	return RowRates{float64(s.Processed), float64(s.ProcessedBytes), float64(s.ProcessedWithError), float64(s.ThrownAway), float64(s.Unparseable)}
}

// Add adds a multiple of other.
func (r *RowRates) Add(other RowRates, weight float64) {
	r.Processed += other.Processed * weight
	r.ProcessedBytes += other.ProcessedBytes * weight
	r.ProcessedWithError += other.ProcessedWithError * weight
	r.ThrownAway += other.ThrownAway * weight
	r.Unparseable += other.Unparseable * weight
}

// Progress is how far a partition has been read.
type Progress struct {
	Start, Current stream.Position // how far rows are published, and how far they can be queried
	// Lag counts the offsets after Current when last seen. A log with tokens only tells some from none.
	Lag, LagMillis int64
}

// Problem is something that is failing now.
type Problem struct {
	SinceMillis int64
	Message     string
}

// ReaderStatus is how one server is doing with one group of partitions.
type ReaderStatus struct {
	Group  int
	Server string

	Connected  bool
	Partitions map[stream.Partition]Progress
	Rows       spec.RowStats // since the server began to read them
	Rates      [len(RateWindows)]RowRates
	Problems   []Problem
}

// StreamStatus is how a supervisor is doing.
type StreamStatus struct {
	Readers []ReaderStatus // by group, and best first

	// The rest sums up the best reader of each group, but has the problems of all.
	Connected  bool
	Partitions map[stream.Partition]Progress
	Rows       spec.RowStats
	Problems   []Problem
}

// AddProblem notes a problem, unless it is known.
func (s *StreamStatus) AddProblem(problem Problem) {
	if !slices.ContainsFunc(s.Problems, func(known Problem) bool { return known.Message == problem.Message }) {
		s.Problems = append(s.Problems, problem)
	}
}

// State returns Druid's state and detailed state for the supervisor.
func (s *StreamStatus) State(supervisor *metadata.Supervisor) (state, detailed string) {
	switch {
	case supervisor.Suspended:
		return "SUSPENDED", "SUSPENDED"
	case len(s.Problems) > 0 && !s.Connected:
		return "UNHEALTHY_SUPERVISOR", "UNABLE_TO_CONNECT_TO_STREAM"
	case len(s.Problems) > 0:
		return "UNHEALTHY_TASKS", "UNHEALTHY_TASKS"
	case !s.Connected:
		return "PENDING", "CONNECTING_TO_STREAM"
	}
	return "RUNNING", "RUNNING"
}
