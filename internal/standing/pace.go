package standing

import "time"

const (
	// After work, a view rests for restFactor times as long, and so takes in more at once the next time.
	restFactor = 2
	// plausibleWork is how long work may take once and still be put down to its cost.
	plausibleWork = time.Second
)

// pace decides a view's rests after one kind of work.
type pace struct{ last time.Duration }

// restAfter believes that work is slow only when it is so twice in a row. Once, it has more likely waited out an
// outage, and resting for that would leave the answer stale for twice as long again.
func (p *pace) restAfter(took time.Duration) time.Duration {
	cost := min(took, max(p.last, plausibleWork))
	p.last = took
	return restFactor * cost
}
