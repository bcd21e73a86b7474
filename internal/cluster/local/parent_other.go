//go:build unix && !linux

package local

import "syscall"

// endWithParent does nothing, as only Linux offers that.
func endWithParent(*syscall.SysProcAttr) {}
