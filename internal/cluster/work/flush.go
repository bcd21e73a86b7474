package work

import (
	"context"

	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// Flush publishes all the live rows that a query on a snapshot's table would see now. The table may be nil.
func Flush(ctx context.Context, running []peers.Peer[Worker], snapshot *metadata.Snapshot, table *metadata.Table) error {
	if table == nil {
		return nil
	}
	for _, group := range serving.LiveGroups(snapshot, table) {
		if err := PublishGroup(ctx, running, group); err != nil {
			return err
		}
	}
	return nil
}

// PublishGroup has the first of a group's holders that can publish its live rows do so.
func PublishGroup(ctx context.Context, running []peers.Peer[Worker], group serving.LiveGroup) error {
	err := errs.New(errs.Unavailable, "no middle manager is reading the stream [%s] just now", group.Cut.Stream)
	for _, holder := range serving.Holders(group, running) {
		if err = holder.Client.Publish(ctx, group.Cut); err == nil {
			break
		}
	}
	return err
}
