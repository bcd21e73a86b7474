package wait

import "time"

// Backoff gives the pauses between attempts: First, and then each twice the last, up to Longest.
type Backoff struct {
	First, Longest time.Duration

	last time.Duration
}

// Next returns the pause after one more failure.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(b.First, 2*b.last), b.Longest)
	return b.last
}

// Reset follows a success.
func (b *Backoff) Reset() { b.last = 0 }
