package memory

import (
	"cmp"
	"runtime"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/errs"
)

const leastStepBytes, defaultStepBytes = 64 << 20, 1 << 30

var stepBytes atomic.Int64

// SetStepLimit works StepLimit out from the process's memory.
func SetStepLimit(totalBytes int64) {
	stepBytes.Store(max(leastStepBytes, totalBytes/int64(2*max(2, runtime.GOMAXPROCS(0)))))
}

// StepLimit returns the most bytes that one step may take that is too brief to claim them from the Budget, such as
// parsing a query or computing a batch. Every core may be at such a step.
func StepLimit() int { return int(cmp.Or(stepBytes.Load(), defaultStepBytes)) }

// CheckStep refuses a step of more than StepLimit; purpose completes "not enough memory to …".
func CheckStep(sizeBytes int, purpose string) error {
	if limit := StepLimit(); sizeBytes > limit {
		return errs.New(errs.ResourceLimit, "not enough memory to %s: the limit for one step is %d MB; ask for less at once, or raise --memory", purpose, limit>>20)
	}
	return nil
}
