package broker

import (
	"context"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/query/exec"
)

const defaultProgressInterval = 250 * time.Millisecond

// RunProgressively is Run that also tells how far it has come, with interim answers where it can: see exec.Watcher.
// If it starts again on a newer snapshot, so does the share that is done.
func (s *Statement) RunProgressively(interim Emit, report func(done float64, answered bool) error, emit Emit) error {
	s.Options.watcher = &exec.Watcher{Interval: s.Options.progressInterval, Rows: interim, Report: report}
	if s.runner != nil {
		s.runner.options.watcher = s.Options.watcher
	}
	return s.Run(emit)
}

// pieces lists a fragment's live rows, and then its segments from the newest.
func (s *storage) pieces(ctx context.Context, f *exec.Fragment) (exec.Pieces, error) {
	tasks, err := s.tasksOf(ctx, f)
	pieces := exec.Pieces{Scatter: func(ctx context.Context, f *exec.Fragment, g *exec.Gather, from, to int) error {
		return s.scatter(ctx, f, slices.Clone(tasks[len(tasks)-to:len(tasks)-from]), g)
	}}
	for _, task := range slices.Backward(tasks) {
		pieces.Rows = append(pieces.Rows, task.Rows)
	}
	return pieces, err
}
