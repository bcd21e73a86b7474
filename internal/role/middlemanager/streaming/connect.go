package streaming

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/pushlog"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/kafka"
	"github.com/ogham-db/ogham/internal/ingest/stream/kinesis"
	"github.com/ogham-db/ogham/metadata"
)

// surveyPeriod is how often a stream is asked for new partitions, and for the ends of those that are held up.
var surveyPeriod = 5 * time.Second

type connection = spec.StreamConnection

func openLog(c connection) (stream.Log, error) {
	if c.Type == "kinesis" {
		return kinesis.Open(kinesis.Config{Stream: c.Source, Endpoint: c.Endpoint, RoleARN: c.RoleARN, ExternalID: c.ExternalID})
	}
	properties, err := c.RevealProperties()
	if err != nil {
		return nil, err
	}
	config, err := kafka.ParseConfig(properties)
	switch {
	case err != nil:
		return nil, c.HideVariables(err)
	case c.IsPattern:
		return kafka.OpenMatching(config, c.Source)
	}
	return kafka.Open(config, c.Source)
}

// keepConnected holds the log open, and opens it anew when the settings lead elsewhere. Live rows stay meanwhile.
func (c *consumer) keepConnected(ctx context.Context) {
	for c.await(ctx, func() (bool, error) { return !c.settings.Load().paused, nil }) == nil {
		c.retry(ctx, connecting, func() error { return c.connect(ctx, c.settings.Load()) })
	}
}

func (c *consumer) connect(ctx context.Context, with *settings) (err error) {
	var log stream.Log
	switch {
	case with.paused:
		return nil
	case c.isPush():
		log, err = c.manager.config.OpenPushLog(c.table)
	default:
		log, err = c.manager.openLog(with.connection)
	}
	if err != nil {
		return err
	}
	defer log.Close()
	defer c.update(func() { c.reading = nil })

	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	go func() {
		defer disconnect()
		_ = c.await(ctx, func() (bool, error) {
			now := c.settings.Load()
			return now != with && (now.paused || !reflect.DeepEqual(now.connection, with.connection)), nil
		})
	}()
	for c.retry(ctx, connecting, func() error { return c.survey(ctx, log) }) {
		if c.isPush() {
			<-ctx.Done()
			break
		}
		period, cancel := context.WithTimeout(ctx, surveyPeriod)
		_ = c.await(period, func() (bool, error) { return len(c.committed) == 0, nil }) // a reset need not wait
		cancel()
	}
	return nil
}

// survey gives new partitions their first offsets, and notes how far the others have come.
func (c *consumer) survey(ctx context.Context, log stream.Log) error {
	// Once begun, a remote log must not be made anew unasked. Its lane checks it.
	if _, isRemote := log.(pushlog.Remote); isRemote && len(c.manager.sync().TableByID(c.table.ID).Streams[c.stream]) > 0 {
		c.update(func() { c.reading, c.listed = log, []stream.Partition{pushPartition} })
		return nil
	}
	partitions, err := log.Partitions(ctx)
	if err != nil {
		return err
	}
	if len(partitions) == 0 {
		return errs.New(errs.NotFound, "it has no partitions")
	}
	if err = c.adopt(ctx, log, partitions); errs.KindOf(err) == errs.Conflict {
		return c.afterRace()
	}
	var lanes []*lane
	c.update(func() {
		// Partitions that are known can be read while the catalog is away.
		if err == nil || len(c.committed) > 0 && !c.isPush() {
			c.reading, c.listed, lanes = log, partitions, slices.Collect(maps.Values(c.lanes))
		}
	})
	for _, l := range lanes {
		if time.Since(time.UnixMilli(l.fetchedMillis.Load())) < surveyPeriod || !slices.Contains(partitions, l.partition) {
			continue
		}
		bounds, err := log.Bounds(ctx, l.partition)
		if err != nil {
			return err
		}
		c.update(func() { l.noteLatest(bounds.Latest, time.Now().UnixMilli()) })
	}
	return err
}

// afterRace follows an adoption that was refused: another reader was first, or this one has been dismissed.
func (c *consumer) afterRace() error {
	if c.manager.wants(c.manager.site.Catalog.Snapshot(), c) {
		return again{}
	}
	return errStopped
}

// adopt commits the first offsets of new partitions before any of their rows is read: "the latest" would be
// another place after a crash, or on another server. It forgets those that were read to their end and are gone.
func (c *consumer) adopt(ctx context.Context, log stream.Log, partitions []stream.Partition) error {
	committed := c.manager.sync().TableByID(c.table.ID).Streams[c.stream]
	advance := c.newAdvance()
	_, isRemote := log.(pushlog.Remote)
	fromLatest := c.settings.Load().fromLatest && len(committed) == 0
	for _, partition := range partitions {
		at, known := committed[partition]
		if known && (!c.isPush() || isRemote) {
			continue
		}
		bounds, err := log.Bounds(ctx, partition)
		switch {
		case err != nil:
			return err
		case !known:
			advance.To[partition] = bounds.Start(fromLatest)
		case at.Offset > bounds.Latest: // a local log opens like this only if it was reset, or had nothing unpublished
			c.log.Warn("the push log is shorter than what was published from it, so it was replaced; carrying on from its end")
			advance.From[partition], advance.To[partition] = at, bounds.Start(true)
		}
	}
	for partition, at := range committed {
		if at.Token == stream.Ended && !slices.Contains(partitions, partition) {
			advance.From[partition] = at
		}
	}
	if len(advance.From)+len(advance.To) == 0 {
		return nil
	}
	defer c.manager.sync()
	_, err := c.manager.site.Catalog.Commit(ctx, metadata.Commit{Table: c.table.ID, Advance: advance})
	return err
}

func (c *consumer) newAdvance() *metadata.Advance {
	advance := &metadata.Advance{Stream: c.stream, From: metadata.Offsets{}, To: metadata.Offsets{}, Receipts: map[string]metadata.Receipt{}}
	if !c.isPush() {
		advance.Reader = c.manager.config.ID
	}
	return advance
}

// OpenLog implements join.Host.
func (m *Manager) OpenLog(c spec.StreamConnection) (stream.Log, error) { return m.openLog(c) }
