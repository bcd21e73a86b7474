package streaming

import (
	"context"
	"fmt"
	"time"

	"github.com/ogham-db/ogham/internal/wait"
)

const (
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 5 * time.Second
)

// again marks a failure that the next attempt is known to get past, so that it is neither a problem nor a cause to wait.
type again struct{ error }

// problem is why an activity is failing.
type problem struct {
	err   error
	since time.Time
}

// retry repeats an attempt, ever more slowly, until it succeeds or ctx ends; it reports which.
// Meanwhile the failure shows as the activity's problem.
func (c *consumer) retry(ctx context.Context, activity string, attempt func() error) bool {
	backoff := wait.Backoff{First: firstBackoff, Longest: maxBackoff}
	for ctx.Err() == nil {
		err := attempt()
		if err == nil {
			c.clearProblem(activity)
			return true
		}
		if cause, immediate := err.(again); immediate { //nolint:errorlint // never wrapped
			if cause.error != nil {
				c.log.Warn("reading the stream again", "error", err)
			}
			continue
		}
		c.raiseProblem(ctx, activity, fmt.Errorf("the stream [%s] of [%s] cannot %s: %w", c.stream, c.table.Name, activity, err))
		wait.For(ctx, backoff.Next())
	}
	return false
}

// raiseProblem records, and logs once, that an activity is failing, unless its context has ended.
func (c *consumer) raiseProblem(ctx context.Context, activity string, err error) {
	c.update(func() {
		if ctx.Err() != nil {
			return
		}
		since := c.problems[activity].since
		if since.IsZero() {
			since = time.Now()
			c.log.Warn("ingestion is held up", "error", err)
		}
		c.problems[activity] = problem{err, since}
	})
}

func (c *consumer) clearProblem(activity string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.problems[activity].err != nil {
		c.log.Info("ingestion works again", "activity", activity)
		delete(c.problems, activity)
		c.notify()
	}
}
