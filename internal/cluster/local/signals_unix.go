//go:build unix

package local

import "syscall"

const pauseSignal, resumeSignal = syscall.SIGSTOP, syscall.SIGCONT

// attributes give each server a session, as a service has. A terminal's interrupt then does not reach the servers,
// which are stopped in order instead.
func attributes() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true}
	endWithParent(attributes)
	return attributes
}
