package historical

import "github.com/ogham-db/ogham/internal/metrics"

var cacheFill = metrics.Sample("cache_fill_ratio", "The share of the disk cache that assigned segments take up.")

func (h *Historical) reportFill(report metrics.Report) {
	if h.CacheBytes() > 0 {
		report(h.Fill())
	}
}

// Fill returns the share of the disk cache that assigned segments take up, or zero if it has no limit.
func (h *Historical) Fill() float64 {
	if h.CacheBytes() == 0 {
		return 0
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	var assignedBytes int64
	for _, e := range h.entries {
		if e.assigned {
			assignedBytes += e.SizeBytes
		}
	}
	return float64(assignedBytes) / float64(h.CacheBytes())
}
