package join

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/command"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/ingest/statement"
	"github.com/ogham-db/ogham/internal/rule"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

const (
	defaultLatenessMillis = 5000
	longestWindowDays     = 31
)

// Commands runs the statements about streams and pipelines.
type Commands struct {
	Catalog *metadata.Catalog
	Store   *deepstore.Store
	Rules   *rule.Book
	Log     *slog.Logger
}

// Offer adds the statements to a server's.
func (c Commands) Offer(set *command.Set) {
	command.Offer(set, access.Admin, command.Outcome, c.createStream)
	command.Offer(set, access.Admin, command.Outcome, c.dropStream)
	command.Offer(set, access.Admin, streamColumns, c.showStreams)
	command.Offer(set, access.Admin, command.Outcome, c.createPipeline)
	command.Offer(set, access.Admin, command.Outcome, c.alterPipeline)
	command.Offer(set, access.Admin, command.Outcome, c.dropPipeline)
	command.Offer(set, access.Read, pipelineColumns, c.showPipelines)
}

func (c Commands) createStream(ctx context.Context, who access.Principal, create *sql.CreateStream) (command.Rows, error) {
	s, err := declareStream(create)
	if err != nil {
		return nil, err
	}
	settings, err := s.settings()
	if err == nil {
		err = who.CheckReach(settings.Reach())
	}
	if err == nil {
		_, err = s.compile(settings, nil)
	}
	if err != nil {
		return nil, err
	}
	return command.Did("created the stream " + s.Name), c.Catalog.Edit(ctx, func(e metadata.Edit) error {
		known, readers := streams.Get(e.Before, who.Tenant, s.Name), readersOf(e.Before, who.Tenant, s.Name)
		switch {
		case known != nil && !create.OrReplace:
			return errs.Invalid("the stream [%s] exists already; CREATE OR REPLACE declares it anew", s.Name)
		case readers != nil && (known.Topic != s.Topic || !slices.Equal(known.Columns, s.Columns[:min(len(known.Columns), len(s.Columns))])):
			return errs.New(errs.Conflict, "the pipeline [%s] reads the stream [%s], which must keep its topic, and can gain columns only at the end", readers[0].Name, s.Name)
		}
		for _, d := range readers { // whose runners then start again
			e.ChangeCheckpoint(who.Tenant, metadata.Checkpoints.Get(e.Before, who.Tenant, d.Name), func(*metadata.Checkpoint) {})
		}
		return streams.Put(e, who.Tenant, s.Name, s)
	})
}

func readersOf(snapshot *metadata.Snapshot, tenant metadata.Tenant, stream string) (readers []*definition) {
	for _, d := range pipelines.List(snapshot, tenant) {
		if slices.Contains(d.Streams, stream) {
			readers = append(readers, d)
		}
	}
	return readers
}

func (c Commands) dropStream(ctx context.Context, who access.Principal, drop *sql.DropStream) (command.Rows, error) {
	return dropped("stream", drop.Name, drop.IfExists, c.Catalog.Edit(ctx, func(e metadata.Edit) error {
		if streams.Get(e.Before, who.Tenant, drop.Name) == nil {
			return errs.New(errs.NotFound, "there is no stream [%s]%s", drop.Name, errs.Suggest(drop.Name, streams.Names(e.Before, who.Tenant)))
		}
		if readers := readersOf(e.Before, who.Tenant, drop.Name); readers != nil {
			return errs.New(errs.Conflict, "the pipeline [%s] reads the stream [%s]; drop it first", readers[0].Name, drop.Name)
		}
		return streams.Put(e, who.Tenant, drop.Name, nil)
	}))
}

func dropped(what, name string, ifExists bool, err error) (command.Rows, error) {
	if ifExists && errs.KindOf(err) == errs.NotFound {
		return command.Did(err.Error()), nil
	}
	return command.Did("dropped the " + what + " " + name), err
}

// define checks a CREATE PIPELINE against a snapshot.
func define(rules *rule.Book, snapshot *metadata.Snapshot, who access.Principal, create *sql.CreatePipeline) (*definition, error) {
	c, err := compile(snapshot, who.Tenant, create)
	if err == nil {
		err = cmp.Or(checkTimeless(snapshot, who.Tenant, create), c.checkHiding(rules.For(snapshot, who.Tenant, c.insert.Table).Hiding()))
	}
	if err != nil {
		return nil, err
	}
	shown := *create
	shown.OrReplace = false
	d := &definition{Name: create.Name, Table: c.insert.Table, SQL: sql.Format(&sql.Statement{Command: &shown}), Owner: who.Owner(), LatenessMillis: defaultLatenessMillis}
	if create.Within != nil && len(c.inputs) > 1 {
		d.WindowMillis = create.Within.Int
	}
	if create.Lateness != nil {
		d.LatenessMillis = create.Lateness.Int
	}
	switch {
	case max(d.WindowMillis, d.LatenessMillis) > longestWindowDays*chrono.Day:
		return nil, errs.Invalid("WITHIN and LATENESS can be at most %d days; RUN PIPELINE takes any window", longestWindowDays)
	case metadata.IsMonitoring(d.Table):
		return nil, errs.Invalid("[%s] is the name of a monitoring table", d.Table)
	}
	for _, in := range c.inputs {
		settings, err := in.stream.settings()
		if err != nil {
			return nil, err
		}
		if err := who.CheckReach(settings.Reach()); err != nil {
			return nil, err
		}
		d.Streams, d.Keys = append(d.Streams, in.stream.Name), append(d.Keys, in.keyText)
	}
	c.insert.Snapshot = func() *metadata.Snapshot { return snapshot }
	return d, cmp.Or(spec.CheckName("pipeline's name", d.Name), new(statement.Runner).Check(who.Tenant, &c.insert))
}

func (c Commands) createPipeline(ctx context.Context, who access.Principal, create *sql.CreatePipeline) (command.Rows, error) {
	d, err := define(c.Rules, c.Catalog.Current(ctx), who, create)
	if err != nil {
		return nil, err
	}
	table, err := c.Catalog.EnsureTable(ctx, who.Tenant, d.Table)
	if err != nil {
		return nil, err
	}
	return command.Did("created the pipeline " + d.Name), c.Catalog.Edit(ctx, func(e metadata.Edit) error {
		if d, err = define(c.Rules, e.Before, who, create); err != nil { // a stream may have changed meanwhile
			return err
		}
		checkpoint := &metadata.Checkpoint{Pipeline: d.Name, Table: table.ID, ID: metadata.NewID()}
		switch known := pipelines.Get(e.Before, who.Tenant, d.Name); {
		case known == nil:
		case !create.OrReplace:
			return errs.Invalid("the pipeline [%s] exists already; CREATE OR REPLACE changes it in place", d.Name)
		case known.Table != d.Table || !slices.Equal(known.Streams, d.Streams) || !slices.Equal(known.Keys, d.Keys):
			return errs.New(errs.Conflict, "the pipeline [%s] must keep its table, its streams (%s, in that order) and their keys; "+
				"a new one can have others, and reads the topics from their start", d.Name, strings.Join(known.Streams, ", "))
		default:
			checkpoint = metadata.Checkpoints.Get(e.Before, who.Tenant, d.Name)
		}
		e.ChangeCheckpoint(who.Tenant, checkpoint, func(c *metadata.Checkpoint) { c.Failure = "" })
		return pipelines.Put(e, who.Tenant, d.Name, d)
	})
}

// find returns a pipeline and its checkpoint.
func find(snapshot *metadata.Snapshot, tenant metadata.Tenant, name string) (*definition, *metadata.Checkpoint, error) {
	d := pipelines.Get(snapshot, tenant, name)
	if d == nil {
		return nil, nil, errs.New(errs.NotFound, "there is no pipeline [%s]%s", name, errs.Suggest(name, pipelines.Names(snapshot, tenant)))
	}
	return d, metadata.Checkpoints.Get(snapshot, tenant, name), nil
}

func (c Commands) alterPipeline(ctx context.Context, who access.Principal, alter *sql.AlterPipeline) (command.Rows, error) {
	did := "resumed"
	if alter.Suspend {
		did = "suspended"
	}
	return command.Did(did + " the pipeline " + alter.Name), c.Catalog.Edit(ctx, func(e metadata.Edit) error {
		_, checkpoint, err := find(e.Before, who.Tenant, alter.Name)
		if err == nil && checkpoint.Suspended != alter.Suspend {
			e.ChangeCheckpoint(who.Tenant, checkpoint, func(c *metadata.Checkpoint) { c.Suspended, c.Server, c.Failure = alter.Suspend, "", "" })
		}
		return err
	})
}

func (c Commands) dropPipeline(ctx context.Context, who access.Principal, drop *sql.DropPipeline) (command.Rows, error) {
	var folder string
	err := c.Catalog.Edit(ctx, func(e metadata.Edit) error {
		_, checkpoint, err := find(e.Before, who.Tenant, drop.Name)
		if err != nil {
			return err
		}
		folder = folderOf(e.Before.TableByID(checkpoint.Table), checkpoint)
		return cmp.Or(pipelines.Put(e, who.Tenant, drop.Name, nil), metadata.Checkpoints.Put(e, who.Tenant, drop.Name, nil))
	})
	if err == nil {
		c.deleteFolder(ctx, folder)
	}
	return dropped("pipeline", drop.Name, drop.IfExists, err)
}

// deleteFolder leaves what it cannot delete to the coordinator's sweep.
func (c Commands) deleteFolder(ctx context.Context, folder string) {
	for object, err := range c.Store.List(ctx, folder) {
		if err == nil {
			err = c.Store.Delete(ctx, object.Key)
		}
		if err != nil {
			c.Log.Warn("cannot delete the files of a dropped pipeline", "folder", folder, "error", err)
			return
		}
	}
}

// CheckUnfed refuses to take away a table that a pipeline would make again at once.
func CheckUnfed(snapshot *metadata.Snapshot, tenant metadata.Tenant, table string) error {
	for _, d := range pipelines.List(snapshot, tenant) {
		if d.Table == table {
			return errs.New(errs.Conflict, "the pipeline [%s] feeds the table [%s]; drop it first", d.Name, table)
		}
	}
	return nil
}
