package compaction

import (
	"context"
	"errors"
	"slices"

	"github.com/ogham-db/ogham/internal/cluster/deletion"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/keyed"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/segment/rowset"
)

const (
	// maxCarries is how often a compaction catches up with deletions before it gives way.
	maxCarries = 20
	// maxCarriedRows bounds the keys in memory. After so many changes it is as well to start again.
	maxCarriedRows = 2 << 20
)

// commit swaps the outputs in. Upserts delete from a keyed table's segments all the time, so those deletions are
// carried over to the outputs, where the rows are found by key. In other tables they make the compaction start again.
func (c *rewriting) commit(ctx context.Context, commit metadata.Commit) error {
	read := commit.Compaction.Inputs
	if err := c.keys.Prepare(ctx, c.table, c.rows.Written); err != nil {
		return err
	}
	_, err := c.site.Catalog.Commit(ctx, commit)
	if !c.table.Keyed() || commit.Compaction.Lossy {
		return err
	}
	for attempt := 0; attempt < maxCarries && errors.Is(err, metadata.ErrRowsChanged); attempt++ {
		table := c.site.Catalog.Snapshot().TableByID(c.table.ID)
		present := metadata.ByID(table.Segments)
		commit.Compaction.Inputs = nil
		for _, s := range read {
			if now := present[s.ID]; now == nil || !slices.Equal(now.Visible, s.Visible) {
				return err
			}
			commit.Compaction.Inputs = append(commit.Compaction.Inputs, present[s.ID])
		}
		var rows deletion.Rows
		if rows, err = c.deletedSince(ctx, read, commit); err != nil {
			return err
		}
		_, err = c.site.Deletions.Commit(ctx, c.site.Catalog, commit, table, rows)
	}
	return err
}

// deletedSince finds in a commit's files the rows that its inputs have lost since they were read.
func (c *rewriting) deletedSince(ctx context.Context, read []*metadata.Segment, commit metadata.Commit) (deletion.Rows, error) {
	stored := c.site.NewStored()
	defer stored.Release()
	then, err := c.site.Deletions.ReadAll(ctx, read)
	if err != nil {
		return nil, err
	}
	gone, columns := map[string]bool{}, c.table.Definition.Key
	var opened source.Segment
	var lost int64
	for i, s := range commit.Compaction.Inputs {
		if opened, err = stored.Open(ctx, s); err != nil {
			return nil, err
		}
		fresh := opened.Deleted.Without(then[i])
		if lost += fresh.Count(); lost > maxCarriedRows || then[i].Without(opened.Deleted) != nil { // as after a restore
			return nil, metadata.RowsChanged(c.table)
		}
		if err := eachKey(opened.Reader, columns, fresh.Block, func(key []byte, _ uint32) { gone[string(key)] = true }); err != nil {
			return nil, err
		}
	}
	rows := deletion.Rows{}
	for _, file := range commit.Add {
		if opened, err = stored.Open(ctx, &metadata.Segment{File: file}); err != nil {
			return nil, err
		}
		var found []uint32
		err := eachKey(opened.Reader, columns, nil, func(key []byte, row uint32) {
			if gone[string(key)] {
				found = append(found, row)
			}
		})
		if err != nil {
			return nil, err
		}
		rows[file.ID], lost = rowset.Of(found...), lost-int64(len(found))
	}
	if lost != 0 {
		return nil, metadata.RowsChanged(c.table)
	}
	return rows, nil
}

// eachKey visits the keys of the rows that wanted gives for each block, or of all rows if it is nil.
func eachKey(reader segment.Reader, names []string, wanted func(block int) vector.Mask, visit func(key []byte, row uint32)) (err error) {
	columns, values := make([]segment.Column, len(names)), make([]*vector.Vector, len(names))
	for i, name := range names {
		if columns[i], err = reader.Column(name); err != nil {
			return err
		} else if columns[i] == nil {
			return errs.New(errs.Corrupt, "a segment lacks the key's column [%s]", name)
		}
	}
	a := vector.NewArena()
	defer a.Release()
	var key []byte
	for block := 0; block*vector.BatchRows < reader.Rows(); block++ {
		a.Reset()
		rows := a.FullMask(min(vector.BatchRows, reader.Rows()-block*vector.BatchRows))
		if wanted != nil {
			if rows = wanted(block); rows == nil {
				continue
			}
		}
		for i, column := range columns {
			values[i] = column.Read(a, block, nil).Flatten(a)
		}
		for row := range rows.All() {
			key = keyed.AppendKey(key[:0], values, row)
			visit(key, uint32(block*vector.BatchRows+row))
		}
	}
	return nil
}

// checkKeepsKeys refuses a rewrite that could change or merge keys.
func (c *rewriting) checkKeepsKeys() error {
	if c.table.Keyed() && c.rewrite.Lossy() {
		return errs.Invalid("[%s] has a primary key, so a compaction can change only how its rows are laid out; use UPDATE or DELETE", c.table.Name)
	}
	return nil
}
