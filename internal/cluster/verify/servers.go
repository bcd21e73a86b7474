package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/pushlog"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/metadata"
)

const ownCall = rpc.Unary[rpc.None, Checked]("server.verify")

// Own is what one process alone keeps.
type Own struct {
	Catalog  *metadata.Catalog
	PushLogs pushlog.Logs
	Copies   func(context.Context, []*metadata.Segment) Checked // checks those in its cache; nil while it is stopped
}

// Serve lets other processes ask for a check.
func (o Own) Serve(calls *rpc.Server) {
	ownCall.Handle(calls, func(ctx context.Context, _ rpc.None) (Checked, error) { return o.Check(ctx) })
}

// Check reads the process's cached copies and push logs.
func (o Own) Check(ctx context.Context) (all Checked, err error) {
	for table := range o.Catalog.Current(ctx).AllTables() {
		var checked Checked
		if o.Copies != nil {
			checked = o.Copies(ctx, slices.Concat(table.Segments, table.Rejects, table.Tombstones))
		}
		log, err := o.PushLogs.Verify(ctx, table)
		if checked.Add(Checked{Files: log.Files, SizeBytes: log.SizeBytes}); err != nil {
			checked.Findings = append(checked.Findings, Finding{Problem: err.Error()})
		}
		for i := range checked.Findings {
			checked.Findings[i].Table = TableName(table)
		}
		all.Add(checked)
	}
	return all, ctx.Err()
}

// Installation is one process or a cluster, while it runs.
type Installation struct {
	Shared    Storage
	Own       Own
	Processes peers.Processes
}

// Check reads what all share, and then has each process check its own. One that does not answer is a finding.
func (in Installation) Check(ctx context.Context, send func(Update) error) error {
	run := &Run{Send: send}
	if err := in.Shared.Check(ctx, run); err != nil {
		return err
	}
	err := in.Processes.Each(ctx, func(address string, conn *rpc.Conn) (err error) {
		var checked Checked
		if conn == nil {
			checked, err = in.Own.Check(ctx)
		} else {
			checked, err = ownCall.Call(ctx, *conn, rpc.None{})
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			checked.Findings = append(checked.Findings, Finding{Problem: fmt.Sprint("it was not checked: ", err)})
		}
		for i := range checked.Findings {
			checked.Findings[i].Server = address
		}
		return run.Note(checked)
	})
	if err != nil {
		return err
	}
	return run.Finish()
}
