// Package discovery says who is alive and who leads.
//
// Its answers can be late: a paused leader may act before it hears that it was replaced. So leadership only
// decides who should work, and each write is fenced by an epoch in the catalog.
package discovery

import (
	"context"
	"iter"

	"github.com/ogham-db/ogham/metadata"
)

// Role is a kind of server.
type Role string

// The roles of a cluster.
const (
	Broker        Role = "broker"
	Coordinator   Role = "coordinator"
	Historical    Role = "historical"
	MiddleManager Role = "middleManager"
	Overlord      Role = "overlord"
)

// Roles lists every role.
var Roles = []Role{Historical, MiddleManager, Coordinator, Overlord, Broker}

// CellRoles lists the roles that a cell needs.
var CellRoles = []Role{Broker, Historical, MiddleManager}

// Server is one running instance of a role.
type Server struct {
	ID      string `json:"id"` // unique within the role
	Role    Role   `json:"role"`
	Address string `json:"address"` // where other roles reach it
	Tier    string `json:"tier,omitempty"`
	Rack    string `json:"rack,omitempty"`
	// Cell is that of a broker, historical or middle manager. The masters serve all.
	Cell metadata.Cell `json:"cell,omitempty"`
	// Priority says which historicals a broker prefers: the higher, the better.
	Priority int `json:"priority,omitempty"`

	CacheBytes int64 `json:"cacheBytes,omitempty"` // of a historical's disk cache; zero for no limit
	Capacity   int   `json:"capacity,omitempty"`   // how many tasks a middle manager runs at once

	// StartedMillis tells a restarted server from the one that had its ID before.
	StartedMillis int64  `json:"startedMillis,omitempty"`
	Release       string `json:"release,omitempty"`
	Revision      string `json:"revision,omitempty"`
	Processors    int    `json:"processors,omitempty"`
	MemoryBytes   int64  `json:"memoryBytes,omitempty"`
	TLS           bool   `json:"tls,omitempty"`
}

// Scheme returns http or https.
func (s Server) Scheme() string {
	if s.TLS {
		return "https"
	}
	return "http"
}

// View is the state of one role at one moment. It belongs to its receiver.
type View struct {
	Members []Server // those announced, ordered by ID
	Leader  *Server  // nil while nobody leads
}

// Discovery is a cluster's register of live servers. It is safe for concurrent use.
type Discovery interface {
	// Announce makes server a member of its role until ctx ends or its process dies.
	// An ID that is already a member gives errs.Conflict.
	Announce(ctx context.Context, server Server) error

	// Watch yields the role's view at once and then after each change, until ctx ends.
	// A slow receiver skips to the newest view.
	Watch(ctx context.Context, role Role) iter.Seq[View]

	// Campaign waits until server leads its role, and returns a context that ends when it no longer does.
	// End ctx to stop waiting, or to resign.
	Campaign(ctx context.Context, server Server) (leading context.Context, err error)
}
