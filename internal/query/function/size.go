package function

import (
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
)

// Limits on what a function makes. Those for a batch are lower where memory is short.
const (
	maxTextBytes      = 16 << 20 // of one value
	maxBatchTextBytes = 256 << 20
	maxBatchElements  = 1 << 24
	maxJSONDepth      = 1000
)

func batchTextLimit() int { return min(maxBatchTextBytes, memory.StepLimit()/2) }

func batchElementLimit() int {
	const elementBytes = 64 // with its position, and the copies on the way
	return min(maxBatchElements, memory.StepLimit()/elementBytes)
}

func textTooLong() error {
	return errs.New(errs.ResourceLimit,
		"a function's result is too long: the limits are %d MiB for one string, and %d MiB for a batch of rows", maxTextBytes>>20, batchTextLimit()>>20)
}

func listTooLong() error {
	return errs.New(errs.ResourceLimit, "a function's arrays are too long: the limit is %d elements for a batch of rows", batchElementLimit())
}

// checkJSONSize refuses values that share so many parts, or lie so deep, that they could not be printed.
func checkJSONSize(values []any) error {
	if roomAfter(values, maxTextBytes, maxJSONDepth) < 0 {
		return errs.New(errs.ResourceLimit, "a function's JSON is too long or too deep: the limits are %d MiB and %d levels", maxTextBytes>>20, maxJSONDepth)
	}
	return nil
}

// roomAfter takes the least that a value's text needs from some bytes. It stops once none is left.
func roomAfter(value any, room, depth int) int {
	const leastBytes = 2
	if room -= leastBytes; depth < 0 {
		return -1
	}
	switch value := value.(type) {
	case string:
		room -= len(value)
	case []any:
		for i := 0; i < len(value) && room >= 0; i++ {
			room = roomAfter(value[i], room, depth-1)
		}
	case map[string]any:
		for key, item := range value {
			if room = roomAfter(item, room-len(key), depth-1); room < 0 {
				break
			}
		}
	}
	return room
}
