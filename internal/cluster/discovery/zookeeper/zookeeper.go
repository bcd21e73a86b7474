// Package zookeeper is the Discovery of a cluster.
//
// Each role has a folder of ephemeral sequential nodes, one for each member and each candidate, whose data never
// changes. The first candidate leads. While ZooKeeper is away, views stay as last seen and a leader steps down.
package zookeeper

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/wait"
)

const (
	defaultSessionTimeout = 6 * time.Second
	openTimeout           = 30 * time.Second
	retryPause            = 250 * time.Millisecond
)

// Config says which ZooKeeper to use.
type Config struct {
	Address string // host:port,host:port/chroot; the chroot is /ogham unless given
	Cluster string // a folder within the chroot, so that clusters can share one
	// Login is user:password, in ZooKeeper's scheme digest. With one, nobody else can read or change the cluster's folder.
	Login string
	TLS   *tls.Config // nil for plain connections
	// SessionTimeout is how long a silent server stays a member. Zero means six seconds.
	SessionTimeout time.Duration
	Log            *slog.Logger
}

// Client implements discovery.Discovery.
type Client struct {
	config  Config
	hosts   []string
	root    string
	open    context.Context // ends at Close
	close   func()
	running sync.WaitGroup

	mu    sync.Mutex
	state state
}

// state is what the client knows at one moment. It is replaced, never changed.
type state struct {
	conn      *zk.Conn
	connected bool      // and logged in
	refused   bool      // the login does not open the cluster's folder
	since     time.Time // when connected last changed; it tells one spell of connection from the next
	roles     map[discovery.Role]roleState
	changed   chan struct{}
}

// Open connects, and returns once it has seen every role's servers.
func Open(ctx context.Context, config Config) (*Client, error) {
	hosts, chroot, _ := strings.Cut(config.Address, "/")
	if hosts == "" || strings.HasSuffix(hosts, ":") || strings.Contains(config.Address, "@") {
		return nil, errs.Invalid("ZooKeeper's address must look like host:2181,host:2181/chroot")
	}
	if config.Login != "" && !strings.Contains(config.Login, ":") {
		return nil, errs.Invalid("the login for ZooKeeper must look like user:password")
	}
	config.SessionTimeout = cmp.Or(config.SessionTimeout, defaultSessionTimeout)
	c := &Client{
		config: config, hosts: strings.Split(strings.ReplaceAll(hosts, " ", ""), ","), root: path.Join("/", cmp.Or(chroot, "ogham"), config.Cluster),
		state: state{changed: make(chan struct{})},
	}
	c.open, c.close = context.WithCancel(context.Background())
	if err := c.connect(); err != nil {
		return nil, err
	}
	c.running.Go(c.keepConnected)
	for _, role := range discovery.Roles {
		c.running.Go(func() { c.follow(role) })
	}
	limited, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	var err error
	if c.await(limited, func(s state) bool { return s.refused || len(s.roles) == len(discovery.Roles) }) {
		err = c.restrict()
	} else {
		err = cmp.Or(ctx.Err(), errs.New(errs.Unavailable, "cannot read %s from ZooKeeper at %s", c.root, hosts))
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close ends the session, and with it all of this client's memberships and terms.
func (c *Client) Close() {
	c.close()
	c.current().conn.Close()
	c.running.Wait()
	c.current().conn.Close() // it may have been replaced meanwhile
}

func (c *Client) current() state {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}

func (c *Client) update(change func(*state)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.state)
	close(c.state.changed)
	c.state.changed = make(chan struct{})
}

// await reports whether a state satisfied done before ctx ended or the client closed.
func (c *Client) await(ctx context.Context, done func(state) bool) bool {
	for ctx.Err() == nil && c.open.Err() == nil {
		s := c.current()
		if done(s) {
			return true
		}
		select {
		case <-s.changed:
		case <-ctx.Done():
		case <-c.open.Done():
		}
	}
	return false
}

// connect starts a new session. Events of earlier ones are ignored from then on.
func (c *Client) connect() (err error) {
	c.update(func(s *state) {
		var conn *zk.Conn
		loggedIn := c.config.Login == "" // after the first time, the library logs in by itself
		conn, _, err = zk.Connect(c.hosts, c.config.SessionTimeout, zk.WithDialer(c.dial),
			zk.WithHostProvider(new(hostNames)), zk.WithLogger(debugLog{c.config.Log}),
			// The channel of events drops some when it is full.
			zk.WithEventCallback(func(event zk.Event) {
				if event.Type != zk.EventSession {
					return
				}
				c.update(func(s *state) {
					c.noteSession(s, conn, event.State == zk.StateHasSession && loggedIn)
					if event.State == zk.StateHasSession && !loggedIn {
						go c.logIn(conn, func() { loggedIn = true })
					}
				})
			}))
		if err == nil {
			s.conn, s.connected, s.since = conn, false, time.Now()
		}
	})
	return err
}

func (c *Client) noteSession(s *state, conn *zk.Conn, connected bool) {
	if s.conn != conn || s.connected == connected {
		return
	}
	s.connected, s.since = connected, time.Now()
	if !connected && c.open.Err() == nil {
		c.config.Log.Warn("lost ZooKeeper; carrying on with the servers last seen")
	} else if connected && s.roles != nil {
		c.config.Log.Info("reached ZooKeeper again")
	}
}

// keepConnected starts afresh after a long absence: a ZooKeeper that has lost its data refuses, for ever,
// a client that has seen more than it has.
func (c *Client) keepConnected() {
	for wait.For(c.open, c.config.SessionTimeout) {
		if s := c.current(); !s.connected && time.Since(s.since) > 2*c.config.SessionTimeout && c.connect() == nil {
			s.conn.Close()
		}
	}
}

// hostNames leaves each name to be resolved when it is dialled. The library's own resolves them once.
type hostNames struct {
	names       []string
	next, tried int
}

func (h *hostNames) Init(names []string) error { h.names = names; return nil }
func (h *hostNames) Len() int                  { return len(h.names) }
func (h *hostNames) Connected()                { h.tried = 0 }

func (h *hostNames) Next() (name string, triedAll bool) {
	triedAll = h.tried > 0 && h.tried%len(h.names) == 0
	h.next, h.tried = (h.next+1)%len(h.names), h.tried+1
	return h.names[h.next], triedAll
}

type debugLog struct{ *slog.Logger }

func (l debugLog) Printf(format string, args ...any) {
	l.Debug("ZooKeeper client", "says", fmt.Sprintf(format, args...))
}
