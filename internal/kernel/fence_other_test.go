//go:build !unix

package kernel

import "testing"

// beforeFence has no fence here: only results and Go's own bounds are checked.
func beforeFence[T element](_ *testing.T, n int) []T { return make([]T, n) }
