package quota

import (
	"context"
	"io"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/wait"
)

// longestPause is how long work that was slowed sleeps before it looks at the limits again.
const longestPause = 250 * time.Millisecond

// AdmitIngest refuses a push or an upload while the tenant is over a limit on either.
func (t *Tenant) AdmitIngest() error {
	if t == nil {
		return nil
	}
	const what = "nothing was stored, so send it again later"
	defer t.lock()()
	if t.isFull() {
		return errs.Later(longestWait, t.refuse(errs.Overloaded, StoredBytes, what))
	}
	if err := t.checkRate(IngestBytesPerSecond, what); err != nil {
		return err
	}
	return t.checkRate(IngestEventsPerSecond, what)
}

// AdmitGrowth refuses a batch job's commit that would add to the bytes of a tenant that may store no more.
func (t *Tenant) AdmitGrowth() error {
	if t == nil {
		return nil
	}
	defer t.lock()()
	if t.isFull() {
		return t.refuse(errs.ResourceLimit, StoredBytes, "nothing was stored")
	}
	return nil
}

func (t *Tenant) isFull() bool { return t.storedBytes >= t.limit(StoredBytes) }

// Spend counts input against the rates.
func (t *Tenant) Spend(events, sizeBytes int64) {
	if t != nil {
		defer t.lock()()
		t.rates[IngestEventsPerSecond].spend(events)
		t.rates[IngestBytesPerSecond].spend(sizeBytes)
	}
}

// Ingested records input as usage.
func (t *Tenant) Ingested(events, sizeBytes int64) {
	if t != nil {
		defer t.lock()()
		t.note(ingestedEvents, events)
		t.note(ingestedBytes, sizeBytes)
	}
}

// AwaitIngest holds a stream up for as long as a push would be refused.
func (t *Tenant) AwaitIngest(ctx context.Context) error {
	return t.await(ctx, func() time.Duration {
		if t.isFull() {
			return longestPause
		}
		return max(t.rates[IngestBytesPerSecond].wait(), t.rates[IngestEventsPerSecond].wait())
	})
}

func (t *Tenant) await(ctx context.Context, howLong func() time.Duration) error {
	for t != nil {
		unlock := t.lock()
		delay := howLong()
		if unlock(); delay == 0 {
			break
		}
		if !wait.For(ctx, min(delay, longestPause)) {
			return context.Cause(ctx)
		}
	}
	return nil
}

// Slowed returns a writer that takes an upload no faster than the tenant's rate allows.
func (t *Tenant) Slowed(ctx context.Context, to io.Writer) io.Writer { return slowed{ctx, t, to} }

type slowed struct {
	ctx    context.Context
	tenant *Tenant
	to     io.Writer
}

func (s slowed) Write(p []byte) (int, error) {
	if err := s.tenant.await(s.ctx, func() time.Duration { return s.tenant.rates[IngestBytesPerSecond].wait() }); err != nil {
		return 0, err
	}
	s.tenant.Spend(0, int64(len(p)))
	return s.to.Write(p)
}
