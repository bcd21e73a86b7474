package coordinator

import (
	"fmt"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/inventory"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/metadata"
)

func TestAMovedSegmentStaysWarmUntilItArrives(t *testing.T) {
	table := governedTable{[]*metadata.Segment{{File: metadata.File{ID: "s", SizeBytes: 1}}}, PolicyOf(new(metadata.Snapshot), new(metadata.Table), 0), "east"}
	settings, _ := readSettings()
	for _, c := range []struct {
		west, east serving.State
		want       string
	}{
		{serving.Absent, serving.Absent, "west +0 -0, east +1 -0"},
		{serving.Warm, serving.Absent, "west +0 -0, east +1 -0"},
		{serving.Warm, serving.Loading, "west +0 -0, east +0 -0"},
		{serving.Loading, serving.Loading, "west +0 -1, east +0 -0"},
		{serving.Warm, serving.Warm, "west +0 -1, east +0 -0"},
	} {
		s := &situation{settings: settings, tables: []governedTable{table}}
		for cell, state := range map[metadata.Cell]serving.State{"west": c.west, "east": c.east} {
			server := inventory.Inventory{Server: discovery.Server{ID: cell.String(), Cell: cell}}
			if state != serving.Absent {
				server.Holdings = map[metadata.SegmentID]serving.Holding{"s": {ID: "s", SizeBytes: 1, State: state}}
			}
			s.servers = append(s.servers, server)
		}
		orders := planCells(s)
		west, east := orders["west"], orders["east"]
		if got := fmt.Sprintf("west +%d -%d, east +%d -%d", len(west.Load), len(west.Drop), len(east.Load), len(east.Drop)); got != c.want {
			t.Errorf("%v: got %s", c, got)
		}
	}
}
