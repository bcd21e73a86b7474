package avatica

import (
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/sql"
)

// maxPreparedBytes limits the texts that a connection keeps.
const maxPreparedBytes = 64 << 10

var errNoText = errs.New(errs.NotFound, "executeUpdate needs a statement that is no query, prepared since the server last "+
	"restarted, and within %d KiB of such on the connection; use execute instead", maxPreparedBytes>>10)

// remember keeps the text of a prepared statement that is no query, because executeUpdate sends only its number.
func (all *connections) remember(c *connection, statement int32, text string) {
	if parsed, err := sql.Parse(text); err != nil || parsed.Command == nil && parsed.Change == nil {
		return
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	sizeBytes := len(text)
	for _, other := range c.prepared {
		sizeBytes += len(other)
	}
	if sizeBytes > maxPreparedBytes {
		return
	}
	if c.prepared == nil {
		c.prepared = map[int32]string{}
	}
	c.prepared[statement] = text
}

// recall fills in the text of a call that executes a prepared statement without it.
func (all *connections) recall(c *connection, call *request) error {
	if call.Request != "execute" || call.SQL != "" {
		return nil
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if call.SQL = c.prepared[call.StatementID]; call.SQL == "" {
		return errNoText
	}
	return nil
}
