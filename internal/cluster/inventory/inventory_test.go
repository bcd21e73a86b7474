package inventory

import (
	"fmt"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/metadata"
)

func TestRoutesKeepToTheCell(t *testing.T) {
	v := &View{warm: map[metadata.SegmentID][]*member{}}
	for i, cell := range []metadata.Cell{"west", "west", "east", "east"} {
		server := discovery.Server{ID: fmt.Sprint(cell, i), Cell: cell, Priority: i}
		v.members = append(v.members, &member{Inventory: Inventory{Server: server, Holdings: map[metadata.SegmentID]serving.Holding{}}})
	}
	check := func(cell metadata.Cell, want string) {
		t.Helper()
		servers, warm := v.Route(nil, cell, "s", 4)
		got := fmt.Sprint(warm)
		for _, server := range servers {
			got += " " + server.ID
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", cell, got, want)
		}
	}
	check("east", "0 east2 east3")
	check("dead", "0")
	v.set(v.members[1], serving.Holding{ID: "s", State: serving.Warm})
	check("west", "1 west1 west0")
	check("east", "1 west1 east2 east3") // its tenant has moved
	v.set(v.members[3], serving.Holding{ID: "s", State: serving.Warm})
	check("east", "1 east3 east2")
}
