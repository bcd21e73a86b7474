package batch

import (
	"context"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/metadata"
)

const maxUploadedFiles = 1_000_000

// Load implements work.Intake.
func (b *Runner) Load(ctx context.Context, load work.Load) (work.Loaded, error) {
	task, err := loadTask(load)
	if err != nil {
		return work.Loaded{}, err
	}
	tenant := b.site.Quotas.For(load.Tenant)
	if err := tenant.AdmitIngest(); err != nil {
		return work.Loaded{}, err
	}
	p, err := b.compileSpec(b.site.Catalog.Current(ctx), load.Tenant, task)
	if err != nil {
		return work.Loaded{}, err
	}
	spool, err := source.NewScratchFile(b.site.SpillDir)
	if err != nil {
		return work.Loaded{}, err
	}
	defer spool.Close()
	inputs, err := receive(spool, tenant.Slowed(ctx, spool), load)
	if err != nil {
		return work.Loaded{}, err
	}

	ctx, done, err := b.takeSlot(ctx, load.Tenant)
	if err != nil {
		return work.Loaded{}, err
	}
	defer done()
	table, err := b.site.Catalog.EnsureTable(ctx, load.Tenant, load.Table)
	if err != nil {
		return work.Loaded{}, err
	}
	if !task.Append { // so that the overwrite covers live rows too
		if err := b.flushTable(ctx, table.ID); err != nil {
			return work.Loaded{}, err
		}
	}
	snapshot, stored := b.site.Catalog.Current(ctx), b.site.NewStored()
	defer stored.Release()
	job := b.newBatchJob(table, "load")
	defer job.close(ctx)
	var report metadata.TaskReport
	var notes pipeline.Notes
	if err := job.run(ctx, p, pipeline.Job{Inputs: inputs, Notes: &notes}, &report); err != nil {
		return work.Loaded{}, err
	}
	commit := job.staged()
	if !task.Append {
		commit.Overwrite = &metadata.Overwrite{Base: snapshot, Intervals: overwritten(task, commit.Add), CountRows: stored.CountRows}
	}
	if _, err := job.commit(ctx, commit); err != nil {
		return work.Loaded{}, err
	}
	loaded := work.Loaded{Loaded: report.Rows.Processed + report.Rows.ProcessedWithError, Rejected: report.Rows.Unparseable}
	tenant.Spend(loaded.Loaded+loaded.Rejected, 0)
	for _, file := range job.rows.Written {
		loaded.Columns = loaded.Columns.Widen(file.Summary.Schema)
	}
	loaded.Notes = notes.Sentences(table.Schema, loaded.Columns)
	return loaded, nil
}

// receive copies the whole upload into one file first, so that a slow sender holds no slot and no memory.
func receive(spool io.ReaderAt, toSpool io.Writer, load work.Load) ([]source.Input, error) {
	var (
		inputs []source.Input
		offset int64
	)
	for file, err := range load.Files {
		if err != nil {
			return nil, err
		}
		if len(inputs) == maxUploadedFiles {
			return nil, errs.New(errs.ResourceLimit, "one load takes at most %d files", maxUploadedFiles)
		}
		sizeBytes, err := io.Copy(toSpool, file.Content)
		if err != nil {
			return nil, errs.Invalid("cannot receive [%s], so nothing was loaded: %v", file.Name, err)
		}
		inputs, offset = append(inputs, source.Stream(file.Name, io.NewSectionReader(spool, offset, sizeBytes), sizeBytes)), offset+sizeBytes
	}
	if len(inputs) == 0 {
		return nil, errs.Invalid("the request has no files")
	}
	return inputs, nil
}

func loadTask(load work.Load) (*spec.Task, error) {
	if len(load.Spec) > 0 {
		return spec.ParseUpload(load.Spec)
	}
	task := &spec.Task{Schema: spec.LoadSchema(load.Table), Format: spec.Format{Type: "auto"}, Append: true}
	if load.SkipBadRows {
		task.Tuning.MaxRejects = spec.NoLimit
	}
	options := maps.Clone(load.Options)
	if options.Has("dataSchema") {
		var err error
		if task.Schema, err = spec.ParseLoadSchema(load.Table, []byte(options.Get("dataSchema"))); err != nil {
			return nil, err
		}
		options.Del("dataSchema")
	}
	if err := applyLoadOptions(options, &task.Schema.Timestamp, &task.Format); err != nil {
		return nil, err
	}
	return task, task.Format.Check()
}

func applyLoadOptions(options url.Values, timestamp *spec.Timestamp, format *spec.Format) error {
	var timeColumn, skipHeaderRows string
	texts := map[string]*string{
		"timeColumn": &timeColumn, "timeFormat": &timestamp.Format, "delimiter": &format.Delimiter, "encoding": &format.Encoding,
		"dateOrder": &format.DateOrder, "decimalMark": &format.DecimalMark, "skipHeaderRows": &skipHeaderRows,
	}
	lists := map[string]*[]string{"textColumns": &format.TextColumns, "columns": &format.Columns}
	for name, values := range options {
		switch {
		case texts[name] != nil:
			*texts[name] = values[len(values)-1]
		case lists[name] != nil:
			*lists[name] = values
		default:
			known := slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(texts)), maps.Keys(lists))))
			return errs.Invalid("there is no option [%s]; there are skipBadRows, dataSchema, %s", name, strings.Join(known, ", "))
		}
	}
	if timeColumn != "" { // a column that the user named must have a time in every row
		timestamp.Columns, timestamp.UseArrival = []string{timeColumn}, false
	}
	if skipHeaderRows != "" {
		rows, err := strconv.ParseUint(skipHeaderRows, 10, 31)
		if err != nil {
			return errs.Invalid("skipHeaderRows must be a number of lines, not [%s]", skipHeaderRows)
		}
		format.SkipHeaderRows = new(spec.Int(rows))
	}
	return nil
}
