package batch

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/bug"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/metadata"
)

// maxReplayedBytes is how much of one source a replay holds before it writes a segment.
const maxReplayedBytes = 128 << 20

// Replay implements work.Intake. One commit adds the rows and replaces the files that held their rejects,
// and fails if another got there first.
func (b *Runner) Replay(ctx context.Context, request work.Replay) (work.Replayed, error) {
	table := b.site.Catalog.Snapshot().Table(request.Tenant, request.Table)
	if table == nil {
		return work.Replayed{}, errs.New(errs.NotFound, "there is no table [%s]", request.Table)
	}
	pipelines, err := b.replayPipelines(request)
	if err != nil {
		return work.Replayed{}, err
	}
	ctx, done, err := b.takeSlot(ctx, table.Tenant)
	if err != nil {
		return work.Replayed{}, err
	}
	defer done()
	if err := b.flushTable(ctx, table.ID); err != nil {
		return work.Replayed{}, err
	}

	snapshot := b.site.Catalog.Snapshot()
	r := &replay{batchJob: b.newBatchJob(table, ""), pipelines: pipelines, sinks: map[string]*replaySink{}}
	defer r.close(ctx)
	defer r.release()
	var replaced []metadata.SegmentID
	for _, file := range snapshot.TableByID(table.ID).Rejects {
		changed, err := r.replayFile(ctx, file)
		if err != nil {
			return work.Replayed{}, err
		}
		if changed {
			replaced = append(replaced, file.ID)
		}
	}
	if len(replaced) == 0 {
		return work.Replayed{}, nil
	}
	for source := range r.sinks {
		if err := r.seal(ctx, source); err != nil {
			return work.Replayed{}, err
		}
	}
	if err := r.rejects.Seal(ctx); err != nil {
		return work.Replayed{}, err
	}
	commit := r.staged()
	commit.Replayed = replaced
	_, err = r.commit(ctx, commit)
	return r.outcome, err
}

// replayPipelines returns, by the name that their rejects give, the specs to replay with.
func (b *Runner) replayPipelines(request work.Replay) (map[string]*pipeline.Pipeline, error) {
	snapshot, pipelines := b.site.Catalog.Snapshot(), map[string]*pipeline.Pipeline{}
	if len(request.Spec) > 0 {
		task, err := spec.ParseUpload(request.Spec)
		switch {
		case err != nil:
			return nil, err
		case request.Source == "" || task.Schema.Table != request.Table:
			return nil, errs.Invalid("a spec must be for the table [%s], and come with ?source= as sys.rejects gives it", request.Table)
		}
		if pipelines[request.Source], err = b.compileSpec(snapshot, request.Tenant, task); err != nil {
			return nil, err
		}
	}
	for _, supervisor := range snapshot.Supervisors(request.Tenant) {
		if len(request.Spec) == 0 && supervisor.Table == request.Table && (request.Source == "" || request.Source == supervisor.ID) {
			compiled, err := b.config.PipelineOf(snapshot, supervisor)
			if err != nil {
				return nil, err
			}
			pipelines[supervisor.ID] = compiled
		}
	}
	for _, p := range pipelines {
		if slices.Contains([]string{"auto", "kafka", "kinesis"}, p.Format.Type) {
			return nil, errs.New(errs.Unsupported, "a reject keeps only its own bytes, too little for the inputFormat [%s]: send a spec with another", p.Format.Type)
		}
	}
	if len(pipelines) == 0 {
		return nil, errs.Invalid("no such supervisor feeds [%s]: send the mended spec as the body, with ?source= as sys.rejects gives it", request.Table)
	}
	return pipelines, nil
}

type replay struct {
	*batchJob
	pipelines map[string]*pipeline.Pipeline
	sinks     map[string]*replaySink
	outcome   work.Replayed
}

type replaySink struct {
	live    *pipeline.Live
	parser  *pipeline.Parser
	rejects []pipeline.Reject // of the record being replayed
}

// replayFile replays what it can of a file, and copies the rest. It leaves alone a file with nothing to replay.
func (r *replay) replayFile(ctx context.Context, file *metadata.Segment) (changed bool, err error) {
	stored := r.runner.site.NewStored()
	defer stored.Release()
	opened, err := stored.Open(ctx, file)
	if err != nil {
		return false, err
	}
	wanted := func(row *staging.RejectRow) bool {
		return !row.Stored && row.Bytes != "" && r.pipelines[row.Source] != nil
	}
	if err := staging.EachReject(opened.Reader, func(row *staging.RejectRow) error { changed = changed || wanted(row); return nil }); err != nil || !changed {
		return false, err
	}
	return true, staging.EachReject(opened.Reader, func(row *staging.RejectRow) error {
		if !wanted(row) {
			return r.rejects.AddRow(ctx, row, 0)
		}
		return bug.Contain("ingestion", func() error { return r.replayRow(ctx, row) })
	})
}

func (r *replay) replayRow(ctx context.Context, row *staging.RejectRow) error {
	sink := r.sinks[row.Source]
	if sink == nil {
		sink = &replaySink{live: r.pipelines[row.Source].NewLive()}
		sink.parser = r.pipelines[row.Source].NewParser(sink.live.Append, func(reject pipeline.Reject) error {
			sink.rejects = append(sink.rejects, reject)
			return nil
		})
		sink.parser.AsBatch(r.outcome.Replayed)
		r.sinks[row.Source] = sink
	}
	before := sink.parser.Counters()
	sink.rejects = nil
	if err := sink.parser.Add(pipeline.Record{Data: []byte(row.Bytes), ArrivalMillis: row.Millis}); err != nil {
		return err
	}
	if err := sink.parser.Flush(); err != nil {
		return err
	}
	after := sink.parser.Counters()
	stored, thrownAway := after.Stored()-before.Stored(), after.ThrownAway-before.ThrownAway
	if stored+thrownAway == 0 && len(sink.rejects) == 0 { // taken for a header, say
		sink.rejects = append(sink.rejects, pipeline.Reject{Bytes: []byte(row.Bytes), Reason: row.Reason})
	}
	r.outcome.Replayed, r.outcome.ThrownAway = r.outcome.Replayed+stored, r.outcome.ThrownAway+thrownAway
	for _, reject := range sink.rejects {
		again := *row
		again.Reason, again.Stored, again.Bytes = reject.Reason, reject.Stored, string(reject.Bytes)
		if !reject.Stored {
			r.outcome.Rejected++
		}
		if err := r.rejects.AddRow(ctx, &again, 0); err != nil {
			return err
		}
	}
	if rows := sink.live.Snapshot(); rows.SizeBytes >= maxReplayedBytes || rows.Crowded && rows.SizeBytes > staging.FewestCrowdedBytes {
		return r.seal(ctx, row.Source)
	}
	return nil
}

func (r *replay) seal(ctx context.Context, source string) error {
	live := r.sinks[source].live
	delete(r.sinks, source)
	defer live.Release()
	r.rows.Ingestion = staging.IngestionOf(r.pipelines[source].Config)
	return live.Seal(ctx, r.rows.Store)
}

func (r *replay) release() {
	for _, sink := range r.sinks {
		sink.live.Release()
	}
}
