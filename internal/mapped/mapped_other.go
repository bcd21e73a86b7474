//go:build !unix

package mapped

import "os"

// Bytes reads a file's first bytes, where the system has no mmap.
func Bytes[T any](file *os.File, sizeBytes int, _ *T) ([]byte, error) {
	data := make([]byte, sizeBytes)
	_, err := file.ReadAt(data, 0)
	return data, err
}
