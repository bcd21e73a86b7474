package memory

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// PaceCollector has garbage collected by what that costs, rather than when the heap has doubled. Most of a large heap
// here has no pointers, so a cycle is cheap, and memory that is used again is far quicker than fresh pages.
// A small heap may gather leastBytes of garbage. Only the first call counts, and none if GOGC is set.
func PaceCollector(leastBytes int64) {
	if os.Getenv("GOGC") == "" {
		pacing.Do(func() { pace(pacer{leastBytes: uint64(leastBytes)}) })
	}
}

var pacing sync.Once

type pacer struct {
	leastBytes uint64
	percent    int
}

func pace(p pacer) {
	const leastHeapBytes, liveBytesPerGarbage, garbagePerScannedByte = 4 << 20, 8, 16
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(samples)
	live, scanned := max(samples[0].Value.Uint64(), leastHeapBytes), samples[1].Value.Uint64()
	percent := int(100 * max(p.leastBytes, min(garbagePerScannedByte*scanned, live), live/liveBytesPerGarbage) / live)
	if 4*percent < 3*p.percent || 3*percent > 4*p.percent { // a change stops the world
		debug.SetGCPercent(percent)
		p.percent = percent
	}
	runtime.AddCleanup(new(*byte), pace, p) // runs after the next cycle
}
