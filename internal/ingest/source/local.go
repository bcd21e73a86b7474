package source

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/external"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

// maxFiles bounds the list that one job holds in memory.
const maxFiles = 1_000_000

func listFiles(ctx context.Context, s spec.Source) ([]Input, error) {
	files := external.NewFiles()
	paths, err := search(ctx, files, s.BaseDir, s.Pattern)
	if err != nil {
		return nil, err
	}
	if len(paths)+len(s.Files) == 0 {
		return nil, errs.Invalid("no file under [%s] matches the filter [%s]", absolute(s.BaseDir), s.Pattern)
	}
	var inputs []Input
	seen := map[string]bool{}
	for _, path := range append(paths, s.Files...) {
		full := absolute(path)
		if seen[full] {
			continue
		}
		seen[full] = true
		info, err := files.Stat(full)
		if err != nil {
			return nil, err
		}
		if !info.Mode().IsRegular() {
			return nil, errs.Invalid("[%s] is not a file; to read a folder, give it as baseDir", full)
		}
		inputs = append(inputs, Input{
			Name: path, SizeBytes: info.Size(), Modified: info.ModTime(), Open: func() (io.ReadCloser, error) { return files.Open(full) },
		})
	}
	return inputs, nil
}

// search lists, in order of name, the files under a folder whose names match a pattern.
// It steps over the server's own folders.
func search(ctx context.Context, files external.Files, folder, pattern string) ([]string, error) {
	if folder == "" {
		return nil, nil
	}
	if _, err := files.Stat(folder); err != nil {
		return nil, err
	}
	// Druid's wildcards are * and ? alone.
	pattern = strings.NewReplacer(`\`, `\\`, `[`, `\[`).Replace(pattern)
	var paths []string
	err := fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return errs.Invalid("cannot search baseDir [%s]: %w", absolute(folder), err)
		}
		if entry.IsDir() {
			if info, err := entry.Info(); err == nil && files.IsPrivate(info) {
				return fs.SkipDir
			}
		}
		if matches, _ := filepath.Match(pattern, entry.Name()); matches && !entry.IsDir() {
			paths = append(paths, filepath.Join(folder, path))
		}
		if len(paths) > maxFiles {
			return errs.New(errs.ResourceLimit, "more than %d files under [%s] match: load them in several tasks", maxFiles, folder)
		}
		return ctx.Err()
	})
	return paths, err
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
