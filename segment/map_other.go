//go:build !unix

package segment

import (
	"io"
	"os"
	"slices"
)

// mapFile reads the whole file, where the system has no mmap.
func mapFile(file *os.File) (*mapping, error) {
	data, err := io.ReadAll(file)
	return &mapping{data: slices.Clip(data)}, err
}
