package streaming

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

// A retry of a push with a fingerprint is turned away before the log, so the log's readers need not agree on it.
// Each of them learns the fingerprints as it reads, and so knows the unpublished ones after a crash or a failover.

const (
	// retryWindow is twice the time for which OpenTelemetry's collector tries again by default.
	retryWindow = 10 * time.Minute
	// A busy server ends the window early, after one push for each bytesPerRecentPush of its budget, or leastRecentPushes.
	// Each takes under 100 bytes, in each of two generations.
	bytesPerRecentPush = 4 << 10
	leastRecentPushes  = 100_000
)

type attemptState uint8

const (
	notTried attemptState = iota
	underWay
	inDoubt // it failed, but may be in the log
	stored
)

// attempt is what became of the last push with some fingerprint.
type attempt struct {
	state              attemptState
	accepted, rejected int32
	revised            metadata.Sequence // after a later revision, its rows may be gone
}

func storedAs(pushed work.Pushed, revised metadata.Sequence) attempt {
	return attempt{stored, int32(pushed.Accepted), int32(pushed.Rejected), revised}
}

// recentPushes keeps each attempt on a server for one or two windows, or for at least the next most.
type recentPushes struct {
	most int

	mu           sync.Mutex // taken after any other
	newer, older map[attemptKey]attempt
	turned       time.Time // when newer was begun
}

type attemptKey struct{ consumer, fingerprint uint64 }

func (r *recentPushes) note(key attemptKey, a attempt) {
	r.age()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.newer) >= r.most {
		r.newer, r.older, r.turned = nil, r.newer, time.Now()
	}
	if r.newer == nil {
		r.newer = map[attemptKey]attempt{}
	}
	r.newer[key] = a
}

func (r *recentPushes) find(key attemptKey) attempt {
	r.age()
	r.mu.Lock()
	defer r.mu.Unlock()
	if a, found := r.newer[key]; found {
		return a
	}
	return r.older[key]
}

// age forgets what is too old to be tried again.
func (r *recentPushes) age() {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch age := time.Since(r.turned); {
	case age >= 2*retryWindow:
		r.newer, r.older, r.turned = nil, nil, time.Now()
	case age >= retryWindow:
		r.newer, r.older, r.turned = nil, r.newer, r.turned.Add(retryWindow)
	}
}

// noteAttempt records what became of a push. The caller holds mu.
func (c *consumer) noteAttempt(fingerprint uint64, a attempt) {
	c.manager.recent.note(attemptKey{c.serial, fingerprint}, a)
}

// lastAttempt forgets a push once the table's rows have been changed, as by TRUNCATE. The caller holds mu.
func (c *consumer) lastAttempt(fingerprint uint64) attempt {
	a := c.manager.recent.find(attemptKey{c.serial, fingerprint})
	if a.state == stored && a.revised < c.revised {
		return attempt{}
	}
	return a
}

// pushOnce is push, unless the same fingerprint was stored lately.
func (c *consumer) pushOnce(ctx context.Context, record stream.Record, fingerprint uint64) (work.Pushed, error) {
	earlier, err := c.beginAttempt(ctx, fingerprint)
	if err != nil {
		return work.Pushed{}, err
	}
	if earlier.state == stored {
		return work.Pushed{Accepted: int64(earlier.accepted), Rejected: int64(earlier.rejected), Duplicate: true}, nil
	}
	record.Headers = append(record.Headers, stream.Header{Key: []byte(fingerprintHeader), Value: strconv.AppendUint(nil, fingerprint, 10)})
	pushed, err := c.push(ctx, record)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lastAttempt(fingerprint).state == underWay { // the lane has not read it
		outcome := storedAs(pushed, c.revised)
		if err != nil {
			outcome = attempt{state: inDoubt}
		}
		c.noteAttempt(fingerprint, outcome)
		c.notify()
	}
	return pushed, err
}

// beginAttempt waits until the fate of any earlier attempt is known. Unless that was stored, a new one is under way.
func (c *consumer) beginAttempt(ctx context.Context, fingerprint uint64) (earlier attempt, err error) {
	for settled := false; ; settled = true {
		if err := c.awaitLog(ctx, settled); err != nil {
			return earlier, err
		}
		err := c.await(ctx, func() (bool, error) {
			if earlier = c.lastAttempt(fingerprint); earlier.state == notTried || earlier.state == inDoubt && settled {
				c.noteAttempt(fingerprint, attempt{state: underWay})
			}
			return earlier.state != underWay, nil
		})
		if err != nil || earlier.state != inDoubt || settled {
			return earlier, err
		}
	}
}
