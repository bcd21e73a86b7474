package database

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/semaphore"

	"github.com/ogham-db/ogham/internal/errs"
)

const (
	// maxSessions is how many connections queries here may use for one login, so that they do not crowd out others.
	maxSessions = 16
	// keepTime is how long connections wait for another query, which a new one would delay by several milliseconds.
	keepTime = 30 * time.Second
)

// pool is the connections of one login.
type pool struct {
	turns   *semaphore.Weighted
	idle    chan *pgx.Conn
	expires atomic.Bool // whether a timer will close the idle ones
}

var pools sync.Map // by a digest of the login

// beginReading settles whatever decides how values are cast and printed.
const beginReading = `BEGIN READ ONLY; SET LOCAL client_encoding = 'UTF8'; SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, YMD';
	SET LOCAL IntervalStyle = 'iso_8601'; SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'`

// ReadOnly runs work on a connection to PostgreSQL, in a transaction that cannot write. It gives errors a kind.
func (d *Database) ReadOnly(ctx context.Context, work func(*pgx.Conn) error) error {
	c := d.postgres
	login := sha256.Sum256(fmt.Appendf(nil, "%q", []string{c.ConnString(), c.Database, c.User, c.Password, c.RuntimeParams["search_path"]}))
	shared, _ := pools.LoadOrStore(login, &pool{turns: semaphore.NewWeighted(maxSessions), idle: make(chan *pgx.Conn, maxSessions)})
	p := shared.(*pool)
	if err := p.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.turns.Release(1)
	conn, err := p.begin(ctx, c)
	if err != nil {
		return withKind(err)
	}
	if err = work(conn); err == nil {
		_, err = conn.Exec(ctx, "ROLLBACK")
	}
	if err != nil {
		conn.Close(ctx)
		return withKind(err)
	}
	if p.idle <- conn; !p.expires.Swap(true) {
		time.AfterFunc(keepTime, p.closeIdle)
	}
	return nil
}

// begin starts a transaction on a connection that is still alive, or else on a new one.
func (p *pool) begin(ctx context.Context, config *pgx.ConnConfig) (conn *pgx.Conn, err error) {
	for {
		isNew := false
		select {
		case conn = <-p.idle:
		default:
			if conn, err = pgx.ConnectConfig(ctx, config); err != nil {
				return nil, err
			}
			isNew = true
		}
		if _, err = conn.Exec(ctx, beginReading); err == nil {
			return conn, nil
		}
		if conn.Close(ctx); isNew || ctx.Err() != nil {
			return nil, err
		}
	}
}

func (p *pool) closeIdle() {
	ctx, done := context.WithTimeout(context.Background(), keepTime)
	defer done()
	for p.expires.Store(false); ; {
		select {
		case conn := <-p.idle:
			conn.Close(ctx)
		default:
			return
		}
	}
}

// passingFailures are the classes of PostgreSQL's error codes for connections, rollbacks, resources and shutdowns.
const passingFailures = "08 40 53 57"

func withKind(err error) error {
	if own, hasKind := errors.AsType[*errs.Error](err); hasKind {
		return own
	}
	if refusal, is := errors.AsType[*pgconn.PgError](err); is {
		kind := errs.BadRequest
		if len(refusal.Code) > 2 && strings.Contains(passingFailures, refusal.Code[:2]) {
			kind = errs.Unavailable
		}
		return errs.New(kind, "PostgreSQL says: %s", refusal.Message)
	}
	if failure, is := errors.AsType[*pgconn.ConnectError](err); is {
		return errs.New(errs.Unavailable, "cannot connect: %w", failure.Unwrap()) // without the user's name
	}
	if err != nil {
		return errs.New(errs.Unavailable, "%w", err)
	}
	return nil
}
