package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/metadata"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/external"
	"github.com/ogham-db/ogham/internal/wait"
)

const (
	// The transport learns of a new leader only by polling, at random intervals up to this long.
	// It is also how long it waits for that answer.
	metadataTTL = 3 * time.Second

	requestTimeout = 30 * time.Second
	retryFor       = 10 * time.Second // enough for an election and a poll
	firstBackoff   = 10 * time.Millisecond
	maxBackoff     = 500 * time.Millisecond

	none = -1 // the protocol's value for no replica, epoch or offset
)

var errHungUp = errors.New("the broker closed the connection; if it is running, check security.protocol and the SASL or TLS credentials")

// client sends requests to a cluster, and rides out the failures that pass.
type client struct {
	brokers   net.Addr                 // as configured
	contacts  atomic.Pointer[net.Addr] // those, and the others that they have named
	transport *kafkago.Transport
	retryFor  time.Duration

	open       context.Context
	markClosed context.CancelFunc
	inUse      sync.RWMutex // read-locked by calls, since a call after Close would restart the transport
}

// newClient follows some topics, or all if given none.
func newClient(config Config, topics ...string) *client {
	c := &client{
		brokers:  kafkago.TCP(config.brokers...),
		retryFor: retryFor,
		transport: &kafkago.Transport{
			Dial:           external.Dial,
			ClientID:       config.clientID,
			TLS:            config.tls,
			SASL:           config.sasl,
			MetadataTTL:    metadataTTL,
			MetadataTopics: topics,
		},
	}
	c.contacts.Store(&c.brokers)
	c.open, c.markClosed = context.WithCancel(context.Background())
	return c
}

// Close implements stream.Log.
func (c *client) Close() error {
	c.markClosed()
	c.inUse.Lock()
	defer c.inUse.Unlock()
	c.transport.CloseIdleConnections()
	return nil
}

func roundTrip[Response protocol.Message](ctx context.Context, c *client, request protocol.Message) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	message, err := c.transport.RoundTrip(ctx, *c.contacts.Load(), request)
	response, ok := message.(Response)
	if err == nil && !ok {
		err = errNoAnswer
	}
	return response, err
}

// meetBrokers adds the rest of the cluster to the contacts. The transport asks only those for leaders, so it would
// never learn who took over from the last of them. This reads what the transport has cached.
func (c *client) meetBrokers(ctx context.Context) {
	before := c.contacts.Load()
	cluster, err := roundTrip[*metadata.Response](ctx, c, &metadata.Request{TopicNames: []string{}})
	if err != nil || len(cluster.Brokers) < 2 {
		return
	}
	known, all, anyNew := strings.Split((*before).String(), ","), strings.Split(c.brokers.String(), ","), false
	for _, broker := range cluster.Brokers {
		address := net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
		all, anyNew = append(all, address), anyNew || !slices.Contains(known, address)
	}
	if anyNew && c.contacts.CompareAndSwap(before, new(kafkago.TCP(all...))) {
		c.transport.CloseIdleConnections() // which ends the polling of the old contacts
	}
}

// retry calls attempt until it succeeds, fails for good, or has failed for too long.
// An error that already has a kind is final. Others are described by the action.
func (c *client) retry(ctx context.Context, action string, attempt func(context.Context) error) error {
	c.inUse.RLock()
	defer c.inUse.RUnlock()
	whileOpen, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.open, cancel)()

	giveUp := time.Now().Add(c.retryFor)
	var failure error
	backoff := wait.Backoff{First: firstBackoff, Longest: maxBackoff}
	for c.open.Err() == nil && ctx.Err() == nil {
		c.meetBrokers(whileOpen)
		err := attempt(whileOpen)
		if _, final := errors.AsType[*errs.Error](err); err == nil || final {
			return err
		}
		if whileOpen.Err() != nil {
			break
		}
		kind, mayPass := classify(err)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errHungUp
		}
		if failure = errs.New(kind, "%s at %s: %v", action, c.brokers, err); !mayPass || time.Now().After(giveUp) {
			return failure
		}
		wait.For(whileOpen, backoff.Next())
	}
	switch {
	case ctx.Err() == nil:
		return errs.New(errs.Unavailable, "%s: the log is closed", action)
	case failure != nil:
		return errs.New(errs.KindOf(ctx.Err()), "%w, after failing to %v", ctx.Err(), failure)
	}
	return ctx.Err()
}

func classify(err error) (kind errs.Kind, mayPass bool) {
	if errors.Is(err, protocol.ErrNoTopic) || errors.Is(err, protocol.ErrNoPartition) {
		return errs.NotFound, true // it may be newer than the last poll
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return errs.BadRequest, false
	}
	code, fromBroker := errors.AsType[kafkago.Error](err)
	if !fromBroker {
		return errs.Unavailable, true
	}
	switch code {
	case kafkago.UnknownTopicOrPartition:
		return errs.NotFound, true
	case kafkago.BrokerNotAvailable, kafkago.ReplicaNotAvailable, kafkago.OffsetOutOfRange:
		return errs.Unavailable, true
	case kafkago.MessageSizeTooLarge, kafkago.RecordListTooLarge:
		return errs.ResourceLimit, false
	case kafkago.SASLAuthenticationFailed, kafkago.UnsupportedSASLMechanism, kafkago.IllegalSASLState,
		kafkago.TopicAuthorizationFailed, kafkago.InvalidTopic, kafkago.InvalidRecord, kafkago.InvalidTimestamp:
		return errs.BadRequest, false
	}
	return errs.Unavailable, code.Temporary()
}

func brokerError(code int16) error {
	if code == 0 {
		return nil
	}
	return kafkago.Error(code)
}
