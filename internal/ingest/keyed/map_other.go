//go:build !unix

package keyed

import "os"

func mapFile(file *os.File, _ int) (*mapping, error) {
	data, err := os.ReadFile(file.Name())
	return &mapping{data: data}, err
}
