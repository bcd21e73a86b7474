package alert

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

const (
	queryTimeout = time.Minute
	// MaxRows is more than a result may have. It is NRQL's LIMIT MAX, so that no facet is cut off unnoticed.
	MaxRows = 5000
)

var errTooSlow = errs.New(errs.Timeout, "the query did not finish within %v", queryTimeout)

// Question is a query to run with its owner's present rights.
type Question struct {
	Owner        access.Owner
	Dialect, SQL string
}

// Answer is a result with fewer than MaxRows rows. Its values are text, or nil.
type Answer struct {
	Columns types.Schema
	Rows    [][]*string
}

// Broker answers questions.
type Broker func(context.Context, Question) (Answer, error)

const ask = rpc.Unary[Question, Answer]("broker.alert")

// Serve offers a broker to other processes.
func (b Broker) Serve(server *rpc.Server) { ask.Handle(server, b) }

// Remote returns the broker of another process.
func Remote(conn rpc.Conn) Broker {
	return func(ctx context.Context, q Question) (Answer, error) { return ask.Call(ctx, conn, q) }
}

// AnyOf asks the brokers of a cell in random order, until one is available.
func AnyOf(ctx context.Context, brokers *peers.Set[Broker], cell metadata.Cell, q Question) (answer Answer, err error) {
	all, err := brokers.In(cell)
	for _, i := range rand.Perm(len(all)) {
		if answer, err = all[i].Client(ctx, q); err == nil || errs.KindOf(err) != errs.Unavailable {
			break
		}
	}
	return answer, err
}
