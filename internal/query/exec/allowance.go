package exec

import (
	"context"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/memory"
)

// valueBytes is what each value that is scanned counts for, however it is stored.
const valueBytes = 8

// Allowance is what a query may use in this process, over all of its plans and fragments.
type Allowance struct {
	Budget *memory.Budget
	// MostScannedBytes is negative if there is no limit. Beyond it, the query fails with what Refuse returns.
	MostScannedBytes int64
	Refuse           func() error

	scannedBytes, elsewhereBytes atomic.Int64
}

type allowanceKey struct{}

// WithAllowance returns a context under which queries keep to an allowance.
func WithAllowance(ctx context.Context, a *Allowance) context.Context {
	return context.WithValue(ctx, allowanceKey{}, a)
}

// AllowanceOf returns a context's allowance, or else one of the engine's whole budget.
func (e *Engine) AllowanceOf(ctx context.Context) *Allowance {
	if a, ok := ctx.Value(allowanceKey{}).(*Allowance); ok {
		return a
	}
	return &Allowance{Budget: e.Budget, MostScannedBytes: -1}
}

// ScannedBytes returns how much this process has scanned.
func (a *Allowance) ScannedBytes() int64 { return a.scannedBytes.Load() }

// Report adds to what a fragment did how much it scanned, if that counts towards a limit.
func (a *Allowance) Report(did []Step) []Step {
	if a.MostScannedBytes < 0 {
		return did
	}
	if len(did) == 0 {
		did = make([]Step, 1)
	}
	did[0].ScannedBytes = a.ScannedBytes()
	return did
}

func (a *Allowance) scanned(values int) error {
	a.scannedBytes.Add(int64(values) * valueBytes)
	return a.check()
}

// heard takes in what another server's Report said.
func (a *Allowance) heard(did []Step, err error) ([]Step, error) {
	if err != nil || len(did) == 0 {
		return did, err
	}
	a.elsewhereBytes.Add(did[0].ScannedBytes)
	return did, a.check()
}

func (a *Allowance) check() error {
	if a.MostScannedBytes >= 0 && a.scannedBytes.Load()+a.elsewhereBytes.Load() > a.MostScannedBytes {
		return a.Refuse()
	}
	return nil
}
