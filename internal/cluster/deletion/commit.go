package deletion

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment/rowset"
)

// maxMerges is how often a commit takes in the deletions of others before it gives up.
const maxMerges = 20

// Rows is some rows of a table's segments.
type Rows map[metadata.SegmentID]*rowset.Set

// Commit is Catalog.Commit that also deletes rows: of the files that it adds, and visible ones of the table as it
// was seen. Other rows may have been deleted since. It fails with metadata.ErrRowsChanged if one of these has,
// or if its segment has been compacted, overwritten or dropped.
func (f *Files) Commit(ctx context.Context, catalog *metadata.Catalog, commit metadata.Commit, seen *metadata.Table, rows Rows) (rowsRemoved int64, err error) {
	for range maxMerges {
		current := catalog.Snapshot().TableByID(seen.ID)
		var file draft
		if err := f.draftDeletions(ctx, &file, seen, current, rows); err != nil {
			return 0, err
		}
		if rowsRemoved, err = f.commitDraft(ctx, catalog, commit, current, &file, rows); !errors.Is(err, metadata.ErrRowsChanged) ||
			catalog.Snapshot().TableByID(seen.ID) == current || commit.Compaction != nil || commit.Overwrite != nil {
			break
		}
	}
	return rowsRemoved, err
}

// draft is a modification file that is still to be written.
type draft struct {
	deletions []metadata.Deletion
	data      []byte
	entries   map[*metadata.Deletions]*rowset.Set
}

// add returns the entry for some rows, which is complete once the file has been written.
func (d *draft) add(rows *rowset.Set) *metadata.Deletions {
	entry := &metadata.Deletions{Offset: int64(len(d.data)), Rows: rows.Count()}
	if d.data = appendEntry(d.data, rows); d.entries == nil {
		d.entries = map[*metadata.Deletions]*rowset.Set{}
	}
	entry.SizeBytes, d.entries[entry] = int64(len(d.data))-entry.Offset, rows
	return entry
}

func (f *Files) draftDeletions(ctx context.Context, d *draft, seen, current *metadata.Table, rows Rows) error {
	var then, now []*metadata.Segment
	present := metadata.ByID(current.Segments)
	for _, s := range seen.Segments {
		if rows[s.ID] == nil {
			continue
		}
		if present[s.ID] == nil || !slices.Equal(present[s.ID].Visible, s.Visible) {
			return metadata.RowsChanged(seen)
		}
		then, now = append(then, s), append(now, present[s.ID])
	}
	deleted, err := f.ReadAll(ctx, slices.Concat(then, now))
	if err != nil {
		return err
	}
	for i, s := range now {
		fresh, already := rows[s.ID].Without(deleted[i]), deleted[len(then)+i]
		if fresh.Overlaps(already) {
			return metadata.RowsChanged(seen)
		} else if fresh == nil {
			continue
		}
		deletion := metadata.Deletion{From: s}
		if fresh.Count() < s.Rows {
			deletion.Deleted = d.add(already.Union(fresh))
		}
		d.deletions = append(d.deletions, deletion)
	}
	return nil
}

func (f *Files) commitDraft(ctx context.Context, catalog *metadata.Catalog, commit metadata.Commit, table *metadata.Table, d *draft, rows Rows) (int64, error) {
	commit.Delete, commit.Add = d.deletions, slices.Clone(commit.Add)
	for i, file := range commit.Add {
		if rows[file.ID] != nil {
			commit.Add[i].Deleted = d.add(rows[file.ID])
		}
	}
	if commit.Began.IsZero() {
		commit.Began = catalog.Now()
	}
	if len(d.data) == 0 {
		return catalog.Commit(ctx, commit)
	}
	key, err := f.write(ctx, table, d)
	if err != nil {
		return 0, err
	}
	rowsRemoved, err := catalog.Commit(ctx, commit)
	if err != nil && errs.KindOf(err) != errs.Unavailable {
		_ = f.Store.Delete(context.WithoutCancel(ctx), key) // the coordinator sweeps it otherwise
	}
	return rowsRemoved, err
}

// write stores a draft, and completes its entries.
func (f *Files) write(ctx context.Context, table *metadata.Table, d *draft) (key string, err error) {
	key = table.Folder() + metadata.NewID() + metadata.DeletionsSuffix
	if _, err := f.Store.Put(ctx, key, func(w io.Writer) error { _, err := w.Write(d.data); return err }); err != nil {
		return "", err
	}
	for entry, rows := range d.entries {
		entry.Key, entry.FileBytes = key, int64(len(d.data))
		f.keep(entry, rows)
	}
	return key, nil
}

// Write stores all the deleted rows of some segments, for the caller to commit. If it does not, they are swept away.
func (f *Files) Write(ctx context.Context, table *metadata.Table, rows Rows) (entries map[metadata.SegmentID]*metadata.Deletions, err error) {
	var file draft
	entries = map[metadata.SegmentID]*metadata.Deletions{}
	for id, set := range rows {
		entries[id] = file.add(set)
	}
	if len(entries) > 0 {
		_, err = f.write(ctx, table, &file)
	}
	return entries, err
}
