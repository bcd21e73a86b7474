package bug

import (
	"errors"
	"io"
	"testing"

	"github.com/ogham-db/ogham/internal/errs"
)

func TestOnlyAPanicReplacesTheOutcome(t *testing.T) {
	if err := Contain("work", func() error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("a failure became %v", err)
	}
	const want = "work failed unexpectedly (the server's log has details): oops"
	if err := Contain("work", func() error { panic("oops") }); errs.KindOf(err) != errs.Internal || err.Error() != want {
		t.Errorf("a panic became %v", err)
	}
}
