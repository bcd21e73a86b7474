//go:build unix

package segment

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

func mapFile(file *os.File) (*mapping, error) {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return &mapping{}, err
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	m := &mapping{data: data}
	runtime.AddCleanup(m, func(data []byte) { _ = unix.Munmap(data) }, data)
	return m, nil
}
