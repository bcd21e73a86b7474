package zookeeper

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"path"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/wait"
)

var errClosed = errs.New(errs.Unavailable, "the connection to ZooKeeper is closed")

// claim is a membership or a candidacy. Its node's name starts with an id of its own, so that it can be found
// when the reply to its creation is lost. It is for one goroutine at a time.
type claim struct {
	*Client
	server discovery.Server
	prefix string

	name  string    // of its node
	spell time.Time // the state's since, when the node was last found
}

func (c *Client) newClaim(kind string, server discovery.Server) *claim {
	return &claim{Client: c, server: server, prefix: kind + rand.Text() + "-"}
}

// Announce implements discovery.Discovery. A restarted server takes over from its dead predecessor at once.
func (c *Client) Announce(ctx context.Context, server discovery.Server) error {
	member := c.newClaim(memberKind, server)
	err := member.stake(ctx)
	if err == nil {
		err = member.settleRivals()
	}
	if err != nil {
		go member.withdraw()
		return err
	}
	go func() {
		defer member.withdraw()
		for c.await(ctx, func(s state) bool { return !member.stands(s) }) {
			_ = member.stake(ctx) // fails only when await will
		}
	}()
	return nil
}

// Campaign implements discovery.Discovery. A leader that is cut off never hears that its session has expired,
// so its term ends as soon as the connection does.
func (c *Client) Campaign(ctx context.Context, server discovery.Server) (context.Context, error) {
	candidate := c.newClaim(candidateKind, server)
	leads := func(s state) bool { return candidate.stands(s) && s.roles[server.Role].leader().name == candidate.name }
	for !leads(c.current()) {
		if err := candidate.stake(ctx); err != nil {
			go candidate.withdraw()
			return nil, err
		}
		c.await(ctx, func(s state) bool { return leads(s) || !candidate.stands(s) })
	}
	leading, stepDown := context.WithCancel(ctx)
	go func() {
		c.await(leading, func(s state) bool { return !leads(s) })
		stepDown()
		candidate.withdraw()
	}()
	return leading, nil
}

// stands reports whether the claim's node is known to exist.
func (c *claim) stands(s state) bool {
	return s.connected && s.since.Equal(c.spell) && s.roles[c.server.Role].has(c.name)
}

// stake returns once the claim has a node in the present session, and the client's view shows it.
func (c *claim) stake(ctx context.Context) error {
	for c.await(ctx, func(s state) bool { return s.connected }) {
		s := c.current()
		name, err := c.prune(s.conn, s.conn.SessionID())
		if err == nil && name == "" {
			name, err = c.create(s.conn)
		}
		c.name, c.spell = name, s.since
		briefly, cancel := context.WithTimeout(ctx, retryPause)
		stands := c.await(briefly, c.stands)
		cancel()
		if stands {
			return nil
		}
		c.config.Log.Debug("cannot register with ZooKeeper yet", "role", c.server.Role, "error", err)
	}
	return cmp.Or(ctx.Err(), errClosed)
}

func (c *claim) create(conn *zk.Conn) (name string, err error) {
	data, err := json.Marshal(c.server)
	if err != nil {
		return "", err
	}
	created, err := conn.Create(c.path(c.prefix), data, zk.FlagEphemeralSequential, c.rights(c.root))
	return path.Base(created), err
}

// prune deletes the claim's nodes but for one that a session owns, whose name it returns.
func (c *claim) prune(conn *zk.Conn, session int64) (kept string, err error) {
	if _, err := conn.Sync(c.folder(c.server.Role)); err != nil { // another ZooKeeper server may have taken a creation
		return "", err
	}
	names, _, err := conn.Children(c.folder(c.server.Role))
	for _, name := range names {
		if !strings.HasPrefix(name, c.prefix) {
			continue
		}
		exists, stat, err := conn.Exists(c.path(name))
		if exists && err == nil && kept == "" && stat.EphemeralOwner == session {
			kept = name
		} else if err == nil {
			err = c.remove(conn, name)
		}
		if err != nil {
			return "", err
		}
	}
	return kept, err
}

// withdraw deletes the claim's node, however long that takes: one left behind would block other candidates.
func (c *claim) withdraw() {
	const noSession = 0
	for c.await(c.open, func(s state) bool { return s.connected }) {
		if _, err := c.prune(c.current().conn, noSession); err == nil || errors.Is(err, zk.ErrNoNode) {
			return
		}
		wait.For(c.open, retryPause)
	}
}

// settleRivals deals with older nodes that have the member's ID.
func (c *claim) settleRivals() error {
	s := c.current()
	for _, n := range s.roles[c.server.Role].nodes {
		switch {
		case n.name == c.name:
			return nil
		case n.server.ID != c.server.ID:
		case n.server.StartedMillis != c.server.StartedMillis:
			_ = c.remove(s.conn, n.name) // or else it goes with its session
		case strings.HasPrefix(n.name, memberKind):
			return errs.New(errs.Conflict, "a %s with the id %q is already running", c.server.Role, c.server.ID)
		}
	}
	return nil
}

func (c *claim) path(name string) string { return path.Join(c.folder(c.server.Role), name) }

func (c *claim) remove(conn *zk.Conn, name string) error {
	if err := conn.Delete(c.path(name), -1); !errors.Is(err, zk.ErrNoNode) {
		return err
	}
	return nil
}
