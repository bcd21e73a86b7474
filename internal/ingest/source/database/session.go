package database

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/semaphore"

	"github.com/ogham-db/ogham/internal/errs"
)

// maxSessions is how many connections queries here may hold to one database, so that they do not crowd out its own users.
const maxSessions = 16

var sessions sync.Map // of *semaphore.Weighted, by database and user

// beginReading settles whatever decides how values are cast and printed.
const beginReading = `BEGIN READ ONLY; SET LOCAL client_encoding = 'UTF8'; SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, YMD';
	SET LOCAL IntervalStyle = 'iso_8601'; SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'`

// ReadOnly runs work on a new connection to PostgreSQL, in a transaction that cannot write. It gives errors a kind.
func (d *Database) ReadOnly(ctx context.Context, work func(*pgx.Conn) error) error {
	shared, _ := sessions.LoadOrStore([2]string{d.Name, d.postgres.User}, semaphore.NewWeighted(maxSessions))
	turns := shared.(*semaphore.Weighted)
	if err := turns.Acquire(ctx, 1); err != nil {
		return err
	}
	defer turns.Release(1)
	conn, err := pgx.ConnectConfig(ctx, d.postgres)
	if err != nil {
		return withKind(err)
	}
	defer conn.Close(ctx)
	if _, err = conn.Exec(ctx, beginReading); err == nil {
		err = work(conn)
	}
	if err == nil {
		_, err = conn.Exec(ctx, "ROLLBACK") // a pooler would otherwise drop its own connection
	}
	return withKind(err)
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
