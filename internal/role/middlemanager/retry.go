package middlemanager

import (
	"context"
	"fmt"
	"time"
)

const (
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 5 * time.Second
)

// again marks a failure that the next attempt is known to get past, so that it is neither a problem nor a cause to wait.
type again struct{ error }

// retry repeats an attempt, ever more slowly, until it succeeds or ctx ends; it reports which.
// Meanwhile the failure shows as the activity's problem.
func (c *consumer) retry(ctx context.Context, activity string, attempt func() error) bool {
	for backoff := firstBackoff; ; {
		err := attempt()
		if err == nil {
			c.setProblem(activity, nil)
			return true
		}
		if ctx.Err() != nil {
			return false
		}
		if _, immediate := err.(again); immediate { //nolint:errorlint // never wrapped
			c.log.Warn("reading the stream again", "error", err)
			continue
		}
		c.setProblem(activity, fmt.Errorf("the stream [%s] of [%s] cannot %s: %w", c.stream, c.table.Name, activity, err))
		select {
		case <-time.After(backoff):
			backoff = min(2*backoff, maxBackoff)
		case <-ctx.Done():
			return false
		}
	}
}

// setProblem records, and logs once, that an activity is failing. Nil says that it works again.
func (c *consumer) setProblem(activity string, problem error) {
	c.mu.Lock()
	previous := c.problems[activity]
	c.mu.Unlock()
	switch {
	case problem != nil:
		if previous == nil {
			c.log.Warn("ingestion is held up, and will be tried again", "error", problem)
		}
		c.update(func() { c.problems[activity] = problem })
	case previous != nil:
		c.log.Info("ingestion works again", "activity", activity)
		c.update(func() { delete(c.problems, activity) })
	}
}
