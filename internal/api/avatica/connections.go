package avatica

import (
	"maps"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

const (
	maxConnections       = 16384
	maxTenantConnections = 4096
	maxConnectionBytes   = 16 << 10 // of its id and properties
	connectionIdleTime   = time.Hour
	// An unfinished result holds one of the broker's turns, so these leave some for other clients.
	maxCursors              = 96
	maxTenantCursors        = 64
	maxCursorsPerConnection = 32
)

var (
	errNoConnection = errs.New(errs.NotFound, "the connection is not open: it was closed, it was idle for %v, the tenant moved, or the server restarted", connectionIdleTime)
	errLostResult   = errs.New(errs.Canceled, "the rest of the result is gone: it was closed, it was not read for %v, or the server restarted", cursorIdleTime)
)

// connectionKey includes the owner, so that nobody can use another's connection by knowing its id. That is zero for
// a connection that was opened with Avatica's own user and password, where the id is all that later calls carry.
type connectionKey struct {
	owner access.Owner
	id    string
}

type connection struct {
	key     connectionKey
	tenant  metadata.Tenant
	context map[string]any // of its queries; never changed
	expiry  *time.Timer
	login   login // if the key has no owner

	// Guarded by connections.mu.
	cell       metadata.Cell // the tenant's, when it was last opened
	properties object
	cursors    map[int32]*cursor // by statement
	prepared   map[int32]string  // likewise
}

type connections struct {
	mu      sync.Mutex
	open    map[connectionKey]*connection
	cursors int
	held    map[metadata.Tenant]holding // of tenants that have a connection
}

type holding struct{ connections, cursors int }

func (all *connections) count(tenant metadata.Tenant, connections, cursors int) {
	if all.held == nil {
		all.held = map[metadata.Tenant]holding{}
	}
	before := all.held[tenant]
	all.cursors, all.held[tenant] = all.cursors+cursors, holding{before.connections + connections, before.cursors + cursors}
	if all.held[tenant] == (holding{}) {
		delete(all.held, tenant)
	}
}

func (all *connections) add(key connectionKey, info map[string]any, tenant metadata.Tenant, cell metadata.Cell) error {
	var kept login
	if key.owner == (access.Owner{}) {
		kept = loginOf(info)
	}
	delete(info, "user")
	delete(info, "password")
	if len(key.id)+len(kept.user)+len(kept.password)+len(types.AppendJSON(nil, info)) > maxConnectionBytes {
		return errs.New(errs.ResourceLimit, "the connection's id and properties are larger than the limit of %d KiB", maxConnectionBytes>>10)
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if known := all.open[key]; known != nil && known.login != kept {
		return errs.New(errs.Conflict, "a connection with this id is already open")
	} else if known != nil {
		known.cell = cell
		return nil // the driver's threads may each reconnect
	}
	if len(all.open) >= maxConnections || all.held[tenant].connections >= maxTenantConnections {
		return errs.New(errs.Overloaded, "too many JDBC connections are open: the limit is %d for a tenant and %d in all; "+
			"close those that are not in use", maxTenantConnections, maxConnections)
	}
	all.count(tenant, 1, 0)
	all.open[key] = &connection{
		key: key, tenant: tenant, cell: cell, login: kept, context: info, cursors: map[int32]*cursor{},
		expiry:     time.AfterFunc(connectionIdleTime, func() { all.close(key) }),
		properties: object{"connProps": "connPropsImpl", "autoCommit": true, "readOnly": true, "transactionIsolation": 0},
	}
	return nil
}

func (all *connections) use(key connectionKey) (*connection, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	c := all.open[key]
	if c == nil {
		return nil, errNoConnection
	}
	c.expiry.Reset(connectionIdleTime)
	return c, nil
}

func (all *connections) cellOf(key connectionKey) (cell metadata.Cell, isOpen bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if c := all.open[key]; c != nil {
		return c.cell, true
	}
	return cell, false
}

// sync keeps the flags that pools set and read back. None changes what a query does.
func (all *connections) sync(c *connection, given map[string]any) object {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, name := range []string{"autoCommit", "readOnly"} {
		if flag, ok := given[name].(bool); ok {
			c.properties[name] = flag
		}
	}
	return maps.Clone(c.properties)
}

func (all *connections) close(key connectionKey) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if c := all.open[key]; c != nil {
		all.remove(c)
	}
}

func (all *connections) closeAll() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, c := range all.open {
		all.remove(c)
	}
}

func (all *connections) remove(c *connection) {
	c.expiry.Stop()
	delete(all.open, c.key)
	all.count(c.tenant, -1, 0)
	for statement := range c.cursors {
		all.removeCursor(c, statement)
	}
}

// addCursor replaces the statement's last result.
func (all *connections) addCursor(c *connection, statement int32, added *cursor) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.removeCursor(c, statement)
	switch {
	case all.open[c.key] != c:
		return errNoConnection
	case len(c.cursors) >= maxCursorsPerConnection || all.held[c.tenant].cursors >= maxTenantCursors || all.cursors >= maxCursors:
		return errs.New(errs.Overloaded, "too many JDBC results are open: the limit is %d for a connection, %d for a tenant and %d in all; "+
			"close statements, or read them to the end", maxCursorsPerConnection, maxTenantCursors, maxCursors)
	}
	c.cursors[statement] = added
	all.count(c.tenant, 0, 1)
	return nil
}

func (all *connections) cursor(c *connection, statement int32) *cursor {
	all.mu.Lock()
	defer all.mu.Unlock()
	return c.cursors[statement]
}

func (all *connections) closeCursor(key connectionKey, statement int32) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if c := all.open[key]; c != nil {
		all.removeCursor(c, statement)
		delete(c.prepared, statement)
	}
}

// release removes a cursor, unless its statement has a newer one.
func (all *connections) release(c *connection, statement int32, ended *cursor) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if c.cursors[statement] == ended {
		all.removeCursor(c, statement)
	}
}

func (all *connections) removeCursor(c *connection, statement int32) {
	if removed := c.cursors[statement]; removed != nil {
		removed.stop()
		delete(c.cursors, statement)
		all.count(c.tenant, 0, -1)
	}
}
