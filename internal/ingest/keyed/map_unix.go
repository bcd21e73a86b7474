//go:build unix

package keyed

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

func mapFile(file *os.File, sizeBytes int) (*mapping, error) {
	data, err := unix.Mmap(int(file.Fd()), 0, sizeBytes, unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	m := &mapping{data: data}
	runtime.AddCleanup(m, func(data []byte) { _ = unix.Munmap(data) }, data)
	return m, nil
}
