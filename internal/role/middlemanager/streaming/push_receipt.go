package streaming

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

// findReceipt looks for an earlier push with the same key. A stretch leaves memory only after its commit,
// so looking there first misses nothing.
func (l *lane) findReceipt(ctx context.Context, push envelope) (receipt metadata.Receipt, found bool, err error) {
	if push.key == "" {
		return receipt, false, nil
	}
	l.mu.Lock()
	known, knownFrom := l.stretches, l.base
	if count := len(l.retired); count > 0 && l.retired[count-1].to == l.base {
		known, knownFrom = slices.Concat(l.retired, known), l.retired[0].from
	}
	for _, s := range slices.Backward(known) {
		if receipt, found = s.receipts[push.key]; found {
			break
		}
	}
	l.mu.Unlock()
	if catalog := l.manager.site.Catalog; !found && (push.unusedBefore == nil || knownFrom.Offset > *push.unusedBefore) {
		receipt, found, err = catalog.Receipt(ctx, l.table, push.key)
		// The receipt may be this very push's, published by another server. Seeing that commit ends the lane.
		if found && l.manager.config.Clustered {
			err = catalog.Refresh(ctx)
			l.manager.sync()
		}
	}
	return receipt, found && push.repeats(receipt), err
}

// answer records a push that was just stored, and tells its sender. The caller holds appending and mu.
func (l *lane) answer(push envelope, counters pipeline.Counters) {
	pushed := work.Pushed{Accepted: counters.Stored(), Rejected: counters.Unparseable, Errors: l.errors}
	if push.revised > l.foretoldRevision() {
		l.foretold = foretelling{push.revised, l.reached.Offset}
	}
	if push.key != "" {
		l.open.receipts[push.key] = metadata.Receipt{
			ArrivalMillis: push.arrivalMillis, Digest: push.digest, Accepted: pushed.Accepted, Rejected: pushed.Rejected,
		}
	}
	if push.fingerprint != 0 {
		l.noteAttempt(push.fingerprint, storedAs(pushed, max(l.revised, push.revised)))
	}
	l.tell(push, &pushResult{pushed: pushed})
}

// foretelling is a revision of the table that a push has told of, and where in the log that push ends.
type foretelling struct {
	revision metadata.Sequence
	end      stream.Offset
}

// foretoldRevision believes a push only until it is published: a catalog that was put back from a backup may never
// have such a write. The caller holds mu.
func (c *consumer) foretoldRevision() metadata.Sequence {
	if c.committed[pushPartition].Offset >= c.foretold.end {
		return 0
	}
	return c.foretold.revision
}

func repeatOf(push envelope, earlier metadata.Receipt) *pushResult {
	result := &pushResult{pushed: work.Pushed{Accepted: earlier.Accepted, Rejected: earlier.Rejected, Duplicate: true}}
	if push.digest != earlier.Digest {
		result.err = errs.New(errs.Conflict, "the Idempotency-Key [%s] was already used for other events, so these were not stored", push.key)
	}
	return result
}

func (c *consumer) tell(push envelope, result *pushResult) {
	if waiting := c.waiting[push.request]; waiting != nil && waiting.result == nil {
		waiting.result = result
	}
}
