package wait

import (
	"slices"
	"testing"
	"time"
)

func TestPausesDoubleUpToTheLongestAndBeginAgain(t *testing.T) {
	b := Backoff{First: 2, Longest: 9}
	for range 2 {
		if got := []time.Duration{b.Next(), b.Next(), b.Next(), b.Next(), b.Next()}; !slices.Equal(got, []time.Duration{2, 4, 8, 9, 9}) {
			t.Errorf("got %v", got)
		}
		b.Reset()
	}
}
