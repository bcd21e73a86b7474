package standing

import (
	"bytes"
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/upkeep"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// keptAnswer runs the top of a plan on what it keeps, and compares the result with the one before.
type keptAnswer struct {
	state   *state
	split   *upkeep.Split
	keepers []keeper // one for each of the split's Kept
	stale   bool

	rows      []*keptRow // as clients have them
	rowsBytes int64
	lastKey   int64
}

// keeper holds an upkeep.Kept.
type keeper interface {
	add(from *part, encoded []byte) error
	// slide follows the parts' windows.
	slide() error
	rows(context.Context) (vector.Batch, error)
	sizeBytes() int64
}

type keptRow struct {
	key     int64
	group   string // the values that say which group it is
	printed []byte
	stays   bool
}

func newKeptAnswer(s *state, split *upkeep.Split) *keptAnswer {
	k := &keptAnswer{state: s, split: split, stale: true}
	for at, kept := range split.Kept {
		parts := slices.DeleteFunc(slices.Clone(s.parts), func(p *part) bool { return split.Parts[p.number].Kept != at })
		if kept.Groups != nil {
			k.keepers = append(k.keepers, newGroupKeeper(kept.Groups, parts))
		} else {
			k.keepers = append(k.keepers, newRowKeeper(s.view.hub.config.Engine, split, parts))
		}
	}
	return k
}

func (k *keptAnswer) add(from *part, encoded []byte) error {
	k.stale = true
	return k.keepers[k.split.Parts[from.number].Kept].add(from, encoded)
}

func (k *keptAnswer) replan(split *upkeep.Split) error {
	k.split, k.stale = split, true
	for _, keeper := range k.keepers {
		if err := keeper.slide(); err != nil {
			return err
		}
	}
	return nil
}

func (k *keptAnswer) sizeBytes() int64 {
	size := k.rowsBytes
	for _, keeper := range k.keepers {
		size += keeper.sizeBytes()
	}
	return size
}

func (k *keptAnswer) changes(ctx context.Context) (change, error) {
	if !k.stale {
		return change{}, nil
	}
	k.stale = false
	printed, groups, err := k.run(ctx)
	if err != nil {
		return change{}, err
	}
	return k.compare(printed, groups), nil
}

// run returns the result's rows, and for each what says which group it is.
func (k *keptAnswer) run(ctx context.Context) (printed, groups [][]byte, err error) {
	kept := make([]vector.Batch, len(k.keepers))
	for i, keeper := range k.keepers {
		if kept[i], err = keeper.rows(ctx); err != nil {
			return nil, nil, err
		}
	}
	view, columns, positions := k.state.view, k.state.columns, k.split.Dimensions()
	dimensions := make(types.Schema, len(positions))
	for i, position := range positions {
		dimensions[i] = columns[position]
	}
	err = view.hub.config.Engine.Run(ctx, exec.Query{Plan: k.split.Top(kept)}, func(a *vector.Arena, batch vector.Batch) error {
		if printed = view.request.appendPrinted(printed, columns, a, batch); len(printed) > MaxRows {
			return errTooManyRows
		}
		switch len(positions) {
		case len(columns):
			groups = printed
		case 0:
			groups = append(groups, make([][]byte, batch.Len)...)
		default:
			groups = view.request.appendPrinted(groups, dimensions, a, columnsAt(a, batch, positions))
		}
		return nil
	})
	return printed, groups, err
}

// compare takes a new result. A group keeps its key for as long as it is there.
func (k *keptAnswer) compare(printed, groups [][]byte) (c change) {
	const rowBytes = 96
	byGroup := make(map[string][]*keptRow, len(k.rows))
	for i, row := range k.rows {
		if row.stays = false; byGroup[row.group] == nil {
			byGroup[row.group] = k.rows[i : i+1 : i+1]
		} else {
			byGroup[row.group] = append(byGroup[row.group], row)
		}
	}
	result, added := make([]*keptRow, len(printed)), []*keptRow(nil)
	k.rowsBytes = 0
	for i, text := range printed {
		var row *keptRow
		if known := byGroup[string(groups[i])]; len(known) > 0 {
			row = known[0]
			byGroup[row.group] = known[1:]
		} else {
			k.lastKey++
			row = &keptRow{key: k.lastKey, group: string(groups[i])}
			added = append(added, row)
		}
		if !bytes.Equal(row.printed, text) {
			row.printed = bytes.Clone(text)
			c.keys, c.rows = append(c.keys, row.key), append(c.rows, row.printed)
		}
		row.stays, result[i] = true, row
		k.rowsBytes += int64(rowBytes + len(row.group) + len(text))
	}
	k.rows = append(slices.DeleteFunc(k.rows, func(row *keptRow) bool {
		if !row.stays {
			c.remove = append(c.remove, row.key)
		}
		return !row.stays
	}), added...)
	if k.split.Ordered() && !slices.Equal(k.rows, result) {
		k.rows = result
		c.order = k.whole().keys
	}
	return c
}

// whole returns the change that makes the result of nothing.
func (k *keptAnswer) whole() (c change) {
	for _, row := range k.rows {
		c.keys, c.rows = append(c.keys, row.key), append(c.rows, row.printed)
	}
	return c
}
