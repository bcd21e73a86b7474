package batch

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/metadata"
)

// divide cuts inputs into at most count runs of about equal size, and of at least leastBytes on average.
// Runs keep the order, since neighbouring files tend to share time chunks.
func divide(inputs []source.Input, count int, leastBytes int64) [][]source.Input {
	var totalBytes int64
	for _, input := range inputs {
		if input.Open == nil { // a table is read from one snapshot, by one worker
			return [][]source.Input{inputs}
		}
		totalBytes += input.SizeBytes
	}
	if count = int(min(int64(count), totalBytes/leastBytes)); count <= 1 {
		return [][]source.Input{inputs}
	}
	runs, before := make([][]source.Input, count), int64(0)
	for _, input := range inputs {
		run := min(int((before+input.SizeBytes/2)/(totalBytes/int64(count))), count-1)
		runs[run], before = append(runs[run], input), before+input.SizeBytes
	}
	return slices.DeleteFunc(runs, func(run []source.Input) bool { return len(run) == 0 })
}

// runShared runs a task's inputs here and, if they are many, on the helpers that the overlord offered.
// What a helper fails to do, whatever the cause, is then done here.
func (b *Runner) runShared(ctx context.Context, job *batchJob, p *pipeline.Pipeline, order work.Order, inputs []source.Input, report *metadata.TaskReport) error {
	helpers := b.helpers(order, p.Tuning)
	if p.Definition.Keyed() { // only one worker knows which of two rows it read later
		helpers = nil
	} else if limit := p.Tuning.MaxWorkers; limit > 0 {
		helpers = helpers[:min(len(helpers), limit-1)]
	}
	runs := divide(inputs, 1+len(helpers), b.config.ShareBytes)
	if len(runs) == 1 {
		return job.run(ctx, p, pipeline.Job{Inputs: inputs}, report)
	}
	made := make([]*work.Made, len(runs))
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return job.run(groupCtx, p, pipeline.Job{Inputs: runs[0], Partial: true}, report) })
	for i := 1; i < len(runs); i++ {
		group.Go(func() error {
			share := work.Share{Task: order.Task, Spec: order.Spec, Inputs: describeInputs(runs[i])}
			if result, err := helpers[i-1].Client.RunShare(groupCtx, share); err == nil {
				made[i] = &result
			} else if groupCtx.Err() == nil {
				b.site.Log.Warn("taking back a share of a task", "task", order.Task.ID, "from", helpers[i-1].Address, "error", err)
			}
			return nil
		})
	}
	err := group.Wait()
	var rest []source.Input
	for i := 1; i < len(runs); i++ {
		if made[i] == nil {
			rest = append(rest, runs[i]...)
		} else {
			job.include(made[i], p.Tuning, report)
		}
	}
	if err == nil && len(rest) > 0 {
		err = job.run(ctx, p, pipeline.Job{Inputs: rest, Partial: true}, report)
	}
	if err != nil {
		return err
	}
	return checkWhole(report.Rows, p.Tuning)
}

func (b *Runner) helpers(order work.Order, tuning spec.Tuning) (helpers []peers.Peer[work.Worker]) {
	if len(order.Helpers) == 0 || b.config.Workers == nil || tuning.PerfectRollup {
		return nil
	}
	running, _ := b.config.Workers() // without any, the task is done here
	for _, worker := range running {
		if slices.Contains(order.Helpers, worker.ID) {
			helpers = append(helpers, worker)
		}
	}
	return helpers
}

// checkWhole applies the rules that no share can judge by itself.
func checkWhole(rows spec.RowStats, tuning spec.Tuning) error {
	switch rejects := rows.Unparseable + rows.ProcessedWithError; {
	case tuning.MaxRejects >= 0 && rejects > tuning.MaxRejects:
		return errs.Invalid("%d rows were rejected, more than %d (maxParseExceptions); see sys.rejects", rejects, tuning.MaxRejects)
	case rows.Processed+rows.ProcessedWithError+rows.ThrownAway == 0:
		return errs.Invalid("no row could be read, of %d; see sys.rejects", rows.Unparseable)
	}
	return nil
}

func describeInputs(inputs []source.Input) []work.Input {
	described := make([]work.Input, len(inputs))
	for i, input := range inputs {
		described[i] = work.Input{Name: input.Name, SizeBytes: input.SizeBytes}
	}
	return described
}

func (j *batchJob) include(made *work.Made, tuning spec.Tuning, report *metadata.TaskReport) {
	j.rows.Written, j.rejects.Written = append(j.rows.Written, made.Files...), append(j.rejects.Written, made.Rejects...)
	j.rows.Began = staging.Earlier(j.rows.Began, made.Began)
	report.Rows.Add(made.Report.Rows)
	report.Rejects = append(report.Rejects, made.Report.Rejects...)
	report.Rejects = report.Rejects[:min(len(report.Rejects), tuning.MaxSavedRejects, maxRejectSamples)]
}

// RunShare implements work.Worker.
func (b *Runner) RunShare(ctx context.Context, share work.Share) (made work.Made, err error) {
	parsed, p, err := b.compileTask(share.Task.Tenant, share.Spec)
	if err != nil {
		return made, err
	}
	table, err := b.site.Catalog.EnsureTable(ctx, share.Task.Tenant, share.Task.Table)
	if err != nil {
		return made, err
	}
	inputs, err := source.List(ctx, parsed.Source, nil)
	if err != nil {
		return made, err
	}
	if inputs, err = selectInputs(inputs, share.Inputs); err != nil {
		return made, err
	}
	ctx, done, err := b.takeSlot(ctx, share.Task.Tenant)
	if err != nil {
		return made, err
	}
	defer done()
	job := b.newBatchJob(table, share.Task.ID)
	defer job.close(ctx)
	if err := job.run(ctx, p, pipeline.Job{Inputs: inputs, Partial: true}, &made.Report); err != nil {
		return made, err
	}
	commit := job.staged()
	made.Files, made.Rejects, made.Began, job.keep = commit.Add, commit.Rejects, commit.Began, true
	return made, nil
}

// selectInputs fails unless this server sees each wanted input just once, as the task's own worker does.
func selectInputs(inputs []source.Input, wanted []work.Input) (selected []source.Input, err error) {
	seen := map[work.Input][]source.Input{}
	for i, described := range describeInputs(inputs) {
		seen[described] = append(seen[described], inputs[i])
	}
	for _, input := range wanted {
		if len(seen[input]) != 1 {
			return nil, errs.New(errs.NotFound, "this server sees %d inputs named [%s] of %d bytes", len(seen[input]), input.Name, input.SizeBytes)
		}
		selected = append(selected, seen[input][0])
	}
	return selected, nil
}
