package metadata

import (
	"slices"

	"github.com/ogham-db/ogham/internal/types"
)

// A segment of more than wideColumns lists all of its table's columns, if those are at most sharedColumnsFactor times
// its own. Segments that each have their own choice of sparse columns then share one schema.
const (
	wideColumns         = 512
	sharedColumnsFactor = 4
)

// withPaths returns a commit's files as the catalog describes them.
func (w *writing) withPaths(table *Table, commit Commit) []File {
	files, all := slices.Clone(commit.Add), table.Schema
	if commit.Overwrite != nil { // which may take columns away
		all = nil
	}
	for _, file := range files {
		all = all.Widen(file.Summary.Schema)
	}
	for i := range files {
		summary := &files[i].Summary
		summary.Schema = listedSchema(summary.Schema, all)
		if summary.Shapes != nil {
			summary.Paths, summary.Shapes = w.pathNumbersOf(table).bits(summary.Shapes, summary.Rows), nil
		}
	}
	return files
}

// listedSchema returns what to keep of a file's schema, given its table's. Columns that the table has no room for
// are left to types.OverflowColumn.
func listedSchema(own, all types.Schema) types.Schema {
	if len(own) <= wideColumns && len(all) <= types.MaxColumns {
		return own
	}
	unlisted := make(map[string]types.Type, len(own))
	for _, field := range own {
		unlisted[field.Name] = field.Type
	}
	var listed types.Schema
	shared := slices.Clone(all)
	for i, field := range all {
		if t, has := unlisted[field.Name]; has {
			shared[i].Type = t
			listed = append(listed, shared[i])
			delete(unlisted, field.Name)
		}
	}
	switch {
	case len(listed) > wideColumns && len(all) <= sharedColumnsFactor*len(listed):
		return shared
	case len(unlisted) > 0:
		return listed.Widen(types.Schema{{Name: types.OverflowColumn, Type: types.JSON}})
	}
	return listed
}
