package alert

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/metrics"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

const (
	batchNotices = 200
	// roundTime is how long notices are sent before the outbox is told, and so bounds what a crash repeats.
	roundTime = time.Second
	// Past maxWaiting notices, the oldest are given up.
	maxWaiting = 50_000
	// maxRefusals is how often a notice is offered to a receiver that finds fault with it, before the next has its turn.
	maxRefusals = 5

	firstBackoff, longestBackoff = 500 * time.Millisecond, time.Minute
)

var noticesTotal = metrics.Counter("alert_notices_total", "Notices that were delivered or dropped, and attempts that failed.", "outcome")

// Delivery is how a receiver has fared under the present leader.
type Delivery struct {
	Dropped     int       `json:"dropped"`
	DeliveredAt time.Time `json:"deliveredAt,omitzero"`
	Error       string    `json:"error,omitempty"`
}

// courier empties one receiver's outbox, in order.
type courier struct {
	*term
	key
	wake chan struct{}

	done     []metadata.Notice // with, but still in the outbox
	refusals int               // of the first notice
	resolved []Notice          // lately, for Alertmanager
	resendAt time.Time

	mu       sync.Mutex
	delivery Delivery
}

// nudge tells the courier that its outbox or its receiver has changed.
func (c *courier) nudge() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *courier) run(ctx context.Context) {
	backoff := wait.Backoff{First: firstBackoff, Longest: longestBackoff}
	for ctx.Err() == nil {
		more, err := c.round(ctx)
		if ctx.Err() != nil {
			return
		}
		c.report(err)
		switch {
		case err != nil:
			half := backoff.Next() / 2
			wait.For(ctx, half+rand.N(half))
		case more:
			backoff.Reset()
		default:
			backoff.Reset()
			select {
			case <-time.After(time.Until(c.resendAt)):
			case <-c.wake:
			case <-ctx.Done():
			}
		}
	}
}

// round delivers some notices, and reports whether there may be more.
func (c *courier) round(ctx context.Context) (more bool, err error) {
	snapshot := c.Catalog.Snapshot()
	receiver := receivers.Get(snapshot, c.tenant, c.name)
	if receiver == nil {
		return false, errNoReceiver(c.name)
	}
	more, err = c.deliver(ctx, receiver)
	if !time.Now().Before(c.resendAt) && errs.KindOf(err) != errs.Conflict { // even while the catalog is down
		err = errors.Join(err, c.resend(ctx, receiver))
	}
	return more, err
}

func (c *courier) deliver(ctx context.Context, receiver *Receiver) (more bool, err error) {
	if err := c.acknowledge(ctx); err != nil {
		return false, err
	}
	stored, waiting, err := c.Catalog.Outbox(ctx, c.tenant, c.name, batchNotices)
	if err != nil || waiting == 0 {
		return false, err
	}
	if err := c.Catalog.CheckEpoch(ctx, c.epoch); err != nil {
		return false, err
	}
	if waiting > maxWaiting {
		c.drop(stored, errors.New("too many are waiting"))
		return true, nil
	}
	each := 1
	if receiver.Type == alertmanager {
		each = batchNotices
	}
	began := time.Now()
	for batch := range slices.Chunk(stored, each) {
		if err = c.offer(ctx, receiver, batch); err != nil || ctx.Err() != nil || time.Since(began) > roundTime {
			break
		}
	}
	return true, errors.Join(err, c.acknowledge(ctx))
}

// offer makes one request. It and its acknowledgement outlast the term if they can, so that the next need not repeat it.
func (c *courier) offer(ctx context.Context, receiver *Receiver, batch []metadata.Notice) error {
	notices := make([]Notice, len(batch))
	for i, stored := range batch {
		if err := json.Unmarshal([]byte(stored.Body), &notices[i]); err != nil {
			c.drop(batch[i:i+1], err)
			return nil
		}
	}
	err := receiver.send(context.WithoutCancel(ctx), c.Catalog.Snapshot(), notices)
	if refused, is := errors.AsType[refusal](err); is && refused.blamesNotice() {
		if c.refusals++; c.refusals == maxRefusals {
			c.drop(batch, err)
			return nil
		}
	}
	if err != nil {
		return err
	}
	c.done, c.refusals = append(c.done, batch...), 0
	if receiver.Type == alertmanager {
		c.resolved = append(c.resolved, slices.DeleteFunc(notices, func(n Notice) bool { return n.Incident.ClosedAt.IsZero() })...)
		c.resolved = c.resolved[max(0, len(c.resolved)-maxWaiting):]
	}
	noticesTotal.WithLabelValues("delivered").Add(float64(len(batch)))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.delivery.DeliveredAt = timeOf(time.Now().UnixMilli())
	return nil
}

func (c *courier) acknowledge(ctx context.Context) error {
	if len(c.done) == 0 {
		return nil
	}
	err := c.Catalog.EditAsLeader(context.WithoutCancel(ctx), c.epoch, func(e metadata.Edit) error {
		e.RemoveNotices(c.tenant, c.done)
		return nil
	})
	if err == nil {
		c.done = nil
	}
	return err
}

// resend repeats to Alertmanager what it should still know.
func (c *courier) resend(ctx context.Context, receiver *Receiver) error {
	if receiver.Type == alertmanager {
		snapshot := c.Catalog.Snapshot()
		c.resolved = slices.DeleteFunc(c.resolved, func(n Notice) bool { return time.Since(n.Incident.ClosedAt) > resolvedResend })
		for batch := range slices.Chunk(append(stillFiring(snapshot, c.tenant, c.name), c.resolved...), batchNotices) {
			if err := receiver.send(ctx, snapshot, batch); err != nil {
				return err
			}
		}
	}
	c.resendAt = time.Now().Add(resendPeriod)
	return nil
}

func (c *courier) drop(notices []metadata.Notice, why error) {
	c.Log.Error("gave up notices", "tenant", c.tenant, "receiver", c.name, "notices", len(notices), "error", why)
	noticesTotal.WithLabelValues("dropped").Add(float64(len(notices)))
	c.done, c.refusals = append(c.done, notices...), 0
	c.mu.Lock()
	defer c.mu.Unlock()
	c.delivery.Dropped += len(notices)
}

// report keeps a round's outcome, and logs the first of a run of failures.
func (c *courier) report(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		c.delivery.Error = ""
		return
	}
	if c.delivery.Error == "" {
		c.Log.Warn("cannot notify; will keep trying", "tenant", c.tenant, "receiver", c.name, "error", err)
	}
	noticesTotal.WithLabelValues("failed").Inc()
	c.delivery.Error = err.Error()
}
