package metadata

import (
	"cmp"
	"context"

	"github.com/ogham-db/ogham/internal/errs"
)

// Cell names a group of brokers and data servers, which serves only the tenants that are placed in it.
type Cell string

// DefaultCell has the servers that name no cell, and the tenants that were never placed.
const DefaultCell Cell = ""

const defaultCellName = "default"

// Placements are the cluster's documents, by tenant, so that a deleted tenant's work ends where it ran.
var placements = NewKind[placement]("placement", 0)

type placement struct {
	Cell Cell `json:"cell"`
}

func (c Cell) String() string { return cmp.Or(string(c), defaultCellName) }

// ParseCell is the inverse of String.
func ParseCell(name string) (Cell, error) {
	switch {
	case name == defaultCellName:
		return DefaultCell, nil
	case !tenantName.MatchString(name):
		return "", errs.Invalid("a cell's name has up to 63 lower-case letters, digits, hyphens and underscores, and starts with a letter or digit, unlike [%s]", name)
	}
	return Cell(name), nil
}

// CellOf returns the cell that serves a tenant.
func (s *Snapshot) CellOf(tenant Tenant) Cell {
	if found := placements.Get(s, DefaultTenant, string(tenant)); found != nil {
		return found.Cell
	}
	return DefaultCell
}

// PlaceTenant moves a tenant to a cell. This one write is the whole move: the servers follow it.
func (c *Catalog) PlaceTenant(ctx context.Context, tenant Tenant, cell Cell) error {
	return c.Edit(ctx, func(e Edit) error {
		if e.Before.Tenant(tenant) == nil {
			return NoSuchTenant(tenant)
		}
		if cell == DefaultCell {
			return placements.Put(e, DefaultTenant, string(tenant), nil)
		}
		return placements.Put(e, DefaultTenant, string(tenant), &placement{cell})
	})
}

// MergeCells brings every tenant to the default cell.
func (c *Catalog) MergeCells(ctx context.Context) error {
	if len(placements.Names(c.Snapshot(), DefaultTenant)) == 0 {
		return nil
	}
	return c.Edit(ctx, func(e Edit) error {
		for _, tenant := range placements.Names(e.Before, DefaultTenant) {
			placements.put(e.writing, DefaultTenant, tenant, nil)
		}
		return nil
	})
}
