package middlemanager

import (
	"context"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

// Replay implements work.Intake. One commit adds the rows and replaces the files that held their rejects,
// and fails if another got there first.
func (m *MiddleManager) Replay(ctx context.Context, request work.Replay) (work.Replayed, error) {
	table := m.config.Catalog.Snapshot().Table(request.Tenant, request.Table)
	if table == nil {
		return work.Replayed{}, errs.New(errs.NotFound, "there is no table [%s]", request.Table)
	}
	pipelines, err := m.replayPipelines(request)
	if err != nil {
		return work.Replayed{}, err
	}
	ctx, done, err := m.takeSlot(ctx, table.Tenant)
	if err != nil {
		return work.Replayed{}, err
	}
	defer done()
	if err := m.flushTable(ctx, table.ID); err != nil {
		return work.Replayed{}, err
	}

	snapshot := m.config.Catalog.Snapshot()
	r := &replay{batchJob: m.newBatchJob(table, ""), pipelines: pipelines, sinks: map[string]*replaySink{}}
	defer r.close(ctx)
	defer r.release()
	var replaced []metadata.SegmentID
	for _, file := range snapshot.TableByID(table.ID).Rejects {
		changed, err := r.replayFile(ctx, snapshot, file)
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
	if err := r.rejects.seal(ctx); err != nil {
		return work.Replayed{}, err
	}
	commit := commitOf(r.rows, r.rejects.output)
	commit.Replayed = replaced
	_, err = r.commit(ctx, commit)
	return r.outcome, err
}

func (m *MiddleManager) flushTable(ctx context.Context, id metadata.TableID) error {
	workers, err := m.config.Workers()
	if err != nil {
		return err
	}
	snapshot := m.config.Catalog.Snapshot()
	return work.Flush(ctx, workers, snapshot, snapshot.TableByID(id))
}

// replayPipelines returns, by the name that their rejects give, the specs to replay with.
func (m *MiddleManager) replayPipelines(request work.Replay) (map[string]*pipeline.Pipeline, error) {
	snapshot, pipelines := m.config.Catalog.Snapshot(), map[string]*pipeline.Pipeline{}
	if len(request.Spec) > 0 {
		task, err := spec.ParseUpload(request.Spec)
		switch {
		case err != nil:
			return nil, err
		case request.Source == "" || task.Schema.Table != request.Table:
			return nil, errs.Invalid("a spec must be for the table [%s], and come with ?source= as sys.rejects gives it", request.Table)
		}
		if pipelines[request.Source], err = m.compileSpec(snapshot, request.Tenant, task); err != nil {
			return nil, err
		}
	}
	for _, supervisor := range snapshot.Supervisors(request.Tenant) {
		if len(request.Spec) == 0 && supervisor.Table == request.Table && (request.Source == "" || request.Source == supervisor.ID) {
			settings, err := m.supervisorSettings(snapshot, supervisor)
			if err != nil {
				return nil, err
			}
			pipelines[supervisor.ID] = settings.compiled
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
func (r *replay) replayFile(ctx context.Context, snapshot *metadata.Snapshot, file *metadata.Segment) (changed bool, err error) {
	stored := &storedRows{historicals: r.manager.config.Historicals, snapshot: snapshot, tenant: r.rows.table.Tenant}
	defer stored.release()
	opened, err := stored.open(ctx, file)
	if err != nil {
		return false, err
	}
	wanted := func(row *rejectRow) bool { return !row.stored && row.bytes != "" && r.pipelines[row.source] != nil }
	if err := eachReject(opened.Reader, func(row *rejectRow) error { changed = changed || wanted(row); return nil }); err != nil || !changed {
		return false, err
	}
	return true, eachReject(opened.Reader, func(row *rejectRow) error {
		if !wanted(row) {
			return r.rejects.addRow(ctx, row, 0)
		}
		return catchPanic(func() error { return r.replayRow(ctx, row) })
	})
}

func (r *replay) replayRow(ctx context.Context, row *rejectRow) error {
	sink := r.sinks[row.source]
	if sink == nil {
		sink = &replaySink{live: r.pipelines[row.source].NewLive()}
		sink.parser = r.pipelines[row.source].NewParser(sink.live.Append, func(reject pipeline.Reject) error {
			sink.rejects = append(sink.rejects, reject)
			return nil
		})
		sink.parser.AsBatch(r.outcome.Replayed)
		r.sinks[row.source] = sink
	}
	before := sink.parser.Counters()
	sink.rejects = nil
	if err := sink.parser.Add(pipeline.Record{Data: []byte(row.bytes), ArrivalMillis: row.millis}); err != nil {
		return err
	}
	if err := sink.parser.Flush(); err != nil {
		return err
	}
	after := sink.parser.Counters()
	stored, thrownAway := after.Stored()-before.Stored(), after.ThrownAway-before.ThrownAway
	if stored+thrownAway == 0 && len(sink.rejects) == 0 { // taken for a header, say
		sink.rejects = append(sink.rejects, pipeline.Reject{Bytes: []byte(row.bytes), Reason: row.reason})
	}
	r.outcome.Replayed, r.outcome.ThrownAway = r.outcome.Replayed+stored, r.outcome.ThrownAway+thrownAway
	for _, reject := range sink.rejects {
		again := *row
		again.reason, again.stored, again.bytes = reject.Reason, reject.Stored, string(reject.Bytes)
		if !reject.Stored {
			r.outcome.Rejected++
		}
		if err := r.rejects.addRow(ctx, &again, 0); err != nil {
			return err
		}
	}
	if rows := sink.live.Snapshot(); rows.SizeBytes >= defaultPublishBytes || rows.Crowded && rows.SizeBytes > fewestCrowdedBytes {
		return r.seal(ctx, row.source)
	}
	return nil
}

func (r *replay) seal(ctx context.Context, source string) error {
	live := r.sinks[source].live
	delete(r.sinks, source)
	defer live.Release()
	r.rows.ingestion = ingestionOf(r.pipelines[source].Config)
	return live.Seal(ctx, r.rows.store)
}

func (r *replay) release() {
	for _, sink := range r.sinks {
		sink.live.Release()
	}
}

func eachReject(reader segment.Reader, visit func(*rejectRow) error) error {
	arena := vector.NewArena()
	defer arena.Release()
	for block := 0; block*vector.BatchRows < reader.Rows(); block++ {
		var columns []*vector.Vector
		for _, field := range metadata.RejectsSchema {
			column, err := reader.Column(field.Name)
			if err != nil {
				return err
			}
			if column == nil {
				return errs.New(errs.Corrupt, "a file of rejects lacks the column [%s]", field.Name)
			}
			columns = append(columns, column.Read(arena, block, nil).Flatten(arena))
		}
		for i := range columns[0].Len {
			err := visit(&rejectRow{
				millis: columns[0].Longs[i], source: strings.Clone(columns[2].Strings[i]), origin: strings.Clone(columns[3].Strings[i]),
				reason: strings.Clone(columns[4].Strings[i]), stored: columns[5].Longs[i] != 0, bytes: strings.Clone(columns[6].Strings[i]),
			})
			if err != nil {
				return err
			}
		}
		arena.Reset()
	}
	return nil
}
