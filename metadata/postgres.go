package metadata

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/wait"
)

const (
	postgresConnections = 4 // and one more for the watch
	connectTimeout      = 5 * time.Second

	// recentWrites is how many writes are remembered, and readBackTimeout how long a writer tries to find its own.
	recentWrites    = 1 << 16
	readBackTimeout = time.Minute
	readBackPause   = 200 * time.Millisecond

	// sharedWriteSettings keeps a process that is paused in mid-write from holding up all others.
	sharedWriteSettings = `SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
		SET LOCAL idle_in_transaction_session_timeout = '8s';
		SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`
)

var postgresDialect = dialect{key: `TEXT COLLATE "C"`, bytes: "BYTEA", lock: "SELECT pg_advisory_xact_lock(hashtext('ogham'))"}

// OpenPostgres opens the catalog that a cluster shares, creating its tables if need be, and follows the writes
// of other processes until it is closed.
func OpenPostgres(ctx context.Context, url string, options Options) (*Catalog, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil { // its text can quote the password
		return nil, errs.Invalid("the catalog's URL must look like postgres://user:password@host:5432/database, with valid options")
	}
	if config.ValidateConnect == nil { // of several hosts, the driver would take the first that answers, even a standby
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	db := connectPostgres(config, postgresConnections)
	catalog, err := open(ctx, db, postgresDialect, options)
	if err != nil {
		db.Close()
	} else if err = catalog.startWatch(connectPostgres(config, 1)); err != nil {
		catalog.Close()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the catalog %s on %s:%d: %w", config.Database, config.Host, config.Port, err)
	}
	return catalog, nil
}

func connectPostgres(config *pgx.ConnConfig, connections int) *sql.DB {
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db
}

// commit ends a write. Over a network the reply can be lost, so the write leaves a mark to look for.
func (c *Catalog) commit(w *writing, tx *sql.Tx) error {
	if c.watch == nil {
		err := c.options.commit(tx)
		if err != nil {
			_ = c.refreshInTurn(w.ctx) // no watch would show that it happened after all
		}
		return err
	}
	id := NewID()
	w.exec(`INSERT INTO recent_writes VALUES ($1, $2, $3) ON CONFLICT (slot) DO UPDATE SET sequence = $2, id = $3`,
		w.sequence%recentWrites, w.sequence, id)
	if w.err != nil {
		return w.err
	}
	failure := c.options.commit(tx)
	if failure == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.watch.ctx, readBackTimeout)
	defer cancel()
	for ; ctx.Err() == nil; wait.For(ctx, readBackPause) {
		if written, err := c.readBack(ctx, w.sequence, id); written {
			return nil
		} else if err == nil {
			break
		}
	}
	return failure
}

func (c *Catalog) readBack(ctx context.Context, sequence Sequence, id string) (written bool, err error) {
	s := c.read(ctx)
	s.exec(`SELECT 1 FROM catalog FOR SHARE`) // waits for the write, if the database is still at it
	written = s.row(`SELECT 1 FROM recent_writes WHERE slot = $1 AND id = $2`, []any{sequence % recentWrites, id}, new(int))
	return written, s.err
}

// Identity returns the name that tells this catalog from all others, or "" if it has none yet.
func (c *Catalog) Identity(ctx context.Context) (id string, err error) {
	s := c.read(ctx)
	s.row(`SELECT id FROM identity`, nil, &id)
	return id, s.err
}

// SetIdentity names the catalog unless it has a name, and returns the one that holds.
func (c *Catalog) SetIdentity(ctx context.Context, id string) (string, error) {
	err := c.write(ctx, func(w *writing) error {
		if !w.row(`SELECT id FROM identity`, nil, &id) {
			w.exec(`INSERT INTO identity VALUES ($1)`, id)
		}
		return nil
	})
	return id, err
}
