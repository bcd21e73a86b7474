package identity

import (
	"hash/maphash"
	"net/netip"
	"sync/atomic"
	"time"
)

// throttle allows each source a burst of failures, and then one in every period. It takes fixed memory: sources
// share its slots, by a hash that nobody outside can predict.
type throttle struct {
	burst  int64
	period time.Duration
	seed   maphash.Seed
	// forgiven holds when each slot's failures will all have been forgotten.
	forgiven [1 << 14]atomic.Int64
}

// source is where attempts come from, and what they try.
type source struct {
	network netip.Prefix
	login   string
}

func newThrottle(burst int64, period time.Duration) *throttle {
	return &throttle{burst: burst, period: period, seed: maphash.MakeSeed()}
}

// networkOf counts as one client all that a single IPv6 subscriber is given.
func networkOf(client netip.Addr) netip.Prefix {
	network, _ := client.Prefix(min(client.BitLen(), 64)) // fails only for too many bits
	return network
}

func (t *throttle) slot(from source) *atomic.Int64 {
	return &t.forgiven[maphash.Comparable(t.seed, from)%uint64(len(t.forgiven))]
}

func (t *throttle) blocks(from source, now time.Time) bool {
	return t.slot(from).Load()-now.UnixNano() > (t.burst-1)*int64(t.period)
}

func (t *throttle) count(from source, now time.Time) {
	for slot := t.slot(from); ; {
		if old := slot.Load(); slot.CompareAndSwap(old, min(max(old, now.UnixNano())+int64(t.period), now.UnixNano()+t.burst*int64(t.period))) {
			return
		}
	}
}
