//go:build unix

// Package mapped gives a file's bytes without copying them, where the system can.
package mapped

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Bytes returns a file's first bytes, which stay valid for as long as owner is reachable.
func Bytes[T any](file *os.File, sizeBytes int, owner *T) ([]byte, error) {
	if sizeBytes == 0 {
		return nil, nil
	}
	data, err := unix.Mmap(int(file.Fd()), 0, sizeBytes, unix.PROT_READ, unix.MAP_SHARED)
	if err == nil {
		runtime.AddCleanup(owner, func(data []byte) { _ = unix.Munmap(data) }, data)
	}
	return data, err
}
