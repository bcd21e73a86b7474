// Package web holds the console: plain ES modules and CSS, which are served exactly as they are written.
package web

import (
	"embed"
	"io/fs"
)

//go:embed static
var embedded embed.FS

// Files returns the console's files, with index.html at the root.
func Files() fs.FS {
	files, _ := fs.Sub(embedded, "static") // fails only for a malformed name
	return files
}
