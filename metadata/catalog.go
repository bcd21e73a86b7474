// Package metadata is the catalog: tables and their segments, stream offsets, tasks, supervisors and lookups.
//
// Every write is one transaction that takes the next number of one sequence, so writes have a single order on
// any database. Rows carry the number of the write that last changed them, and a server reads only those
// past its last to make its next Snapshot. A write returns after the writer's own snapshot shows it.
//
// A write that fails with errs.Unavailable may have happened all the same, if the database stayed away for too
// long to ask it; after any other error it has not.
package metadata

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
)

// Tenant owns tables, tasks and lookups. It is part of every key and storage path.
type Tenant string

// DefaultTenant is the tenant of an installation that has only one.
const DefaultTenant Tenant = "default"

// Sequence numbers the catalog's writes.
type Sequence int64

// Options adjust a catalog. The zero value is right for a server.
type Options struct {
	Now func() time.Time // default time.Now
	// Committing, if set, is called in place of each step that makes changes durable, so that a test can fail it.
	Committing func(commit func() error) error
}

func (o Options) durably(commit func() error) error {
	if o.Committing == nil {
		return commit()
	}
	return o.Committing(commit)
}

// commit ends a transaction, one way or the other.
func (o Options) commit(tx *sql.Tx) error {
	defer rollBack(tx)
	return unavailable(o.durably(tx.Commit))
}

// Catalog is a connection to the catalog. It is safe for concurrent use.
type Catalog struct {
	db       *sql.DB
	options  Options
	now      func() time.Time
	snapshot atomic.Pointer[Snapshot]

	watch *watch // nil unless other processes write too

	advancing *semaphore.Weighted // held while writing, or making the next snapshot
	interned  interned
	wentBack  error // set for good once the database is found to have lost writes
}

const (
	sqliteConnections = 4
	// writeTimeout frees the process from a database that has stopped answering.
	writeTimeout = 5 * time.Minute
)

// OpenSQLite opens the catalog in a file, creating it if need be.
func OpenSQLite(ctx context.Context, path string, options Options) (*Catalog, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite would let every account read the file, and specs can hold passwords.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, durable.FileMode); err == nil {
		file.Close()
	}
	settings := url.Values{
		"_txlock": {"immediate"},
		"_dqs":    {"0"},
		// On macOS, only fullfsync reaches past the drive's cache. Without a limit, the journal keeps its greatest size.
		"_pragma": {"busy_timeout(10000)", "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(1)", "journal_size_limit(8000000)"},
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: settings.Encode()}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(sqliteConnections)
	db.SetMaxIdleConns(sqliteConnections)
	catalog, err := open(ctx, db, sqliteDialect, options)
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("cannot open the catalog %s: %w", path, err)
	}
	return catalog, nil
}

func open(ctx context.Context, db *sql.DB, dialect dialect, options Options) (*Catalog, error) {
	c := &Catalog{db: db, options: options, now: options.Now, advancing: semaphore.NewWeighted(1)}
	c.interned = interned{map[internedID]types.Schema{}, map[internedID]*Ingestion{}}
	if c.now == nil {
		c.now = time.Now
	}
	c.snapshot.Store(emptySnapshot())
	if err := options.durably(func() error { return migrate(ctx, db, dialect) }); err != nil {
		return nil, err
	}
	return c, c.Refresh(ctx)
}

// Close releases the connection. Snapshots stay usable.
func (c *Catalog) Close() error {
	if c.watch != nil {
		c.watch.close()
	}
	return c.db.Close()
}

// Now returns the time on the catalog's clock, which in a cluster is within about a second of the database's.
func (c *Catalog) Now() time.Time { return c.now() }

// Snapshot returns the newest state that this process has seen. It touches no database and takes no lock.
func (c *Catalog) Snapshot() *Snapshot { return c.snapshot.Load() }

// Refresh brings the snapshot up to what other processes have written.
func (c *Catalog) Refresh(ctx context.Context) error { return c.reach(ctx, math.MaxInt64) }

// reach refreshes the snapshot unless it already shows the wanted write.
func (c *Catalog) reach(ctx context.Context, wanted Sequence) error {
	if c.Snapshot().Sequence >= wanted {
		return nil
	}
	if err := c.advancing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.advancing.Release(1)
	if c.Snapshot().Sequence >= wanted {
		return nil
	}
	return c.refreshInTurn(ctx)
}

func (c *Catalog) refreshInTurn(ctx context.Context) error {
	sqlTx, err := c.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead})
	if err != nil {
		return unavailable(err)
	}
	defer rollBack(sqlTx)
	s := &statements{ctx: ctx, on: sqlTx}
	var latest Sequence
	s.row(`SELECT sequence FROM catalog`, nil, &latest)
	next := c.advance(s, c.Snapshot(), latest)
	if s.err == nil {
		c.publish(next)
	}
	return s.err
}

func (c *Catalog) publish(next *Snapshot) {
	if previous := c.snapshot.Swap(next); previous != next {
		close(previous.replaced)
	}
}

// writing is a write under way.
type writing struct {
	*statements
	sequence Sequence
	atMillis int64     // later than that of every earlier write
	before   *Snapshot // the state that the write changes
	paths    map[TableID]*pathNumbers
}

// write runs change in a transaction. Once begun it is seen through, so that ending ctx never leaves the
// outcome in doubt.
func (c *Catalog) write(ctx context.Context, change func(*writing) error) error {
	if err := c.advancing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.advancing.Release(1)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	err := c.writeInTurn(ctx, change)
	if err != nil && ctx.Err() != nil {
		return errs.New(errs.Unavailable, "the catalog did not finish a write within %v", writeTimeout)
	}
	return err
}

func (c *Catalog) writeInTurn(ctx context.Context, change func(*writing) error) error {
	sqlTx, err := c.db.BeginTx(ctx, nil)
	if err != nil {
		return unavailable(err)
	}
	defer rollBack(sqlTx)

	w := &writing{statements: &statements{ctx: ctx, on: sqlTx}}
	if c.watch != nil {
		w.exec(sharedWriteSettings)
	}
	w.row(`UPDATE catalog SET sequence = sequence + 1, at_millis = CASE WHEN at_millis < $1 THEN $1 ELSE at_millis + 1 END
		RETURNING sequence, at_millis`, []any{c.now().UnixMilli()}, &w.sequence, &w.atMillis)
	if w.before = c.advance(w.statements, c.Snapshot(), w.sequence-1); w.err != nil {
		return w.err
	}
	c.publish(w.before)

	if err := change(w); err != nil && w.err == nil {
		return err
	}
	after := c.advance(w.statements, w.before, w.sequence)
	if w.notePaths(after); w.err != nil {
		return w.err
	}
	if err := after.checkExternalNames(); err != nil {
		return err
	}
	if err := c.commit(w, sqlTx); err != nil {
		return err
	}
	c.publish(after)
	return nil
}

// rollBack undoes a transaction unless it was committed. If that fails, the database drops it with the connection.
func rollBack(tx *sql.Tx) { _ = tx.Rollback() }

// read returns statements that run outside any transaction.
func (c *Catalog) read(ctx context.Context) *statements { return &statements{ctx: ctx, on: c.db} }

func unavailable(err error) error {
	if err == nil || errs.KindOf(err) != errs.Internal {
		return err
	}
	if failure, embedded := errors.AsType[*sqlite.Error](err); embedded {
		if code := failure.Code() & 0xff; code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB {
			return errs.New(errs.Corrupt, "the catalog is damaged: %w", err)
		}
	}
	return errs.New(errs.Unavailable, "the catalog failed: %w", err)
}
