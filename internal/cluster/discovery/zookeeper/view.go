package zookeeper

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/wait"
)

// A node's name is its kind, the id of its claim, and ZooKeeper's ten-digit sequence number.
const (
	memberKind     = "member-"
	candidateKind  = "candidate-"
	sequenceDigits = 10
)

type node struct {
	name   string
	server discovery.Server
}

type roleState struct {
	nodes []node // oldest first
	view  discovery.View
}

func (r roleState) has(name string) bool {
	return slices.ContainsFunc(r.nodes, func(n node) bool { return n.name == name })
}

// leader returns the first candidate, or the zero node.
func (r roleState) leader() node {
	for _, n := range r.nodes {
		if strings.HasPrefix(n.name, candidateKind) {
			return n
		}
	}
	return node{}
}

// Watch implements discovery.Discovery. It never waits for ZooKeeper.
func (c *Client) Watch(ctx context.Context, role discovery.Role) iter.Seq[discovery.View] {
	return func(yield func(discovery.View) bool) {
		var last *discovery.View
		c.await(ctx, func(s state) bool {
			view := s.roles[role].view
			if last != nil && reflect.DeepEqual(*last, view) {
				return false
			}
			last = new(view)
			view.Members = slices.Clone(view.Members)
			if view.Leader != nil {
				view.Leader = new(*view.Leader)
			}
			return !yield(view)
		})
	}
}

func (c *Client) folder(role discovery.Role) string { return path.Join(c.root, string(role)) }

// follow keeps a role's state up to date until the client closes.
func (c *Client) follow(role discovery.Role) {
	var first time.Time // the spell of connection in which the role was first read
	for c.await(c.open, func(s state) bool { return s.connected }) {
		s := c.current()
		names, _, changed, err := s.conn.ChildrenW(c.folder(role))
		var nodes []node
		if err == nil {
			nodes, err = c.read(s, role, names)
		} else if errors.Is(err, zk.ErrNoNode) {
			if err = c.makeFolder(s.conn, c.folder(role)); err == nil {
				continue
			}
		}
		if errors.Is(err, zk.ErrNoAuth) && !s.refused {
			c.config.Log.Error("ZooKeeper refuses access to the cluster's folder", "role", role)
			c.update(func(s *state) { s.refused = true })
		}
		if err != nil {
			wait.For(c.open, retryPause)
			continue
		}
		first = cmp.Or(first, s.since)

		// After an outage, other servers need a moment to announce themselves again.
		var stayers []discovery.Server
		var graceEnds <-chan time.Time
		if grace := c.config.SessionTimeout - time.Since(s.since); grace > 0 && !s.since.Equal(first) {
			stayers, graceEnds = s.roles[role].view.Members, time.After(grace)
		}
		c.update(func(s *state) {
			roles := map[discovery.Role]roleState{}
			maps.Copy(roles, s.roles)
			roles[role] = newRoleState(nodes, stayers)
			s.roles = roles
		})
		select {
		case <-changed: // also when the session ends
		case <-graceEnds:
		case <-c.open.Done():
		}
	}
}

func newRoleState(nodes []node, stayers []discovery.Server) roleState {
	members := map[string]discovery.Server{}
	for _, server := range stayers {
		members[server.ID] = server
	}
	for _, n := range nodes {
		if strings.HasPrefix(n.name, memberKind) {
			members[n.server.ID] = n.server
		}
	}
	r := roleState{nodes: nodes}
	r.view.Members = slices.SortedFunc(maps.Values(members), func(a, b discovery.Server) int { return cmp.Compare(a.ID, b.ID) })
	if leader := r.leader(); leader.name != "" {
		r.view.Leader = &leader.server
	}
	return r
}

// read returns the named nodes, oldest first. It fetches only those that s does not have.
func (c *Client) read(s state, role discovery.Role, names []string) (nodes []node, err error) {
	known := map[string]discovery.Server{}
	for _, n := range s.roles[role].nodes {
		known[n.name] = n.server
	}
	for _, name := range names {
		server, ok := known[name]
		if !ok {
			data, _, err := s.conn.Get(path.Join(c.folder(role), name))
			if err != nil && !errors.Is(err, zk.ErrNoNode) {
				return nil, err
			}
			ok = len(name) > sequenceDigits && json.Unmarshal(data, &server) == nil
		}
		if ok {
			nodes = append(nodes, node{name, server})
		}
	}
	sequence := func(n node) string { return n.name[len(n.name)-sequenceDigits:] }
	slices.SortFunc(nodes, func(a, b node) int { return cmp.Compare(sequence(a), sequence(b)) })
	return nodes, nil
}

func (c *Client) makeFolder(conn *zk.Conn, folder string) error {
	_, err := conn.Create(folder, nil, 0, c.rights(folder))
	if errors.Is(err, zk.ErrNoNode) {
		if err = c.makeFolder(conn, path.Dir(folder)); err == nil {
			return c.makeFolder(conn, folder)
		}
	}
	if errors.Is(err, zk.ErrNodeExists) {
		return nil
	}
	return err
}
