//go:build !unix

package local

import "syscall"

// Only Unix can pause a process; sending these fails.
const pauseSignal, resumeSignal = syscall.Signal(-1), syscall.Signal(-1)

func attributes() *syscall.SysProcAttr { return nil }
