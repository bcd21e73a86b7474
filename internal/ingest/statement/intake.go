package statement

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

// Limits on the rejects that a report shows.
const (
	maxRejectSamples = 10
	maxSampleBytes   = 1 << 10
)

// Intake reads the external inputs of one statement, and accounts for their rows. It implements binder.Externals.
type Intake struct {
	// MayReach refuses the inputs that the statement may not read.
	MayReach   func(spec.Reach) error
	MaxRejects int64
	ScratchDir string
	// A text column is taken to hold single values unless MultiValued lists it. See MoreMultiValued.
	MultiValued []string
	// Keep, unless nil, is given each reject, one at a time.
	Keep func(pipeline.Reject) error
	// Discreet says that the input is for a table with rules that hide, so that no reject may show it.
	Discreet bool

	mutex    sync.Mutex
	counters pipeline.Counters
	rejects  int64
	samples  []metadata.RejectSample
}

// severalValues is the failure to read some columns as single values.
type severalValues struct{ columns []string }

func (e severalValues) Error() string {
	return fmt.Sprintf("the input has several values in one row of [%s]; declare it VARCHAR ARRAY", strings.Join(e.columns, "], ["))
}

// MoreMultiValued returns, if a statement failed on meeting several values in a text column, the longer list with
// which to plan it again. Otherwise it returns nil.
func MoreMultiValued(known []string, failure error) []string {
	several, found := errors.AsType[severalValues](failure)
	if !found || slices.Contains(known, several.columns[0]) {
		return nil
	}
	return slices.Concat(known, several.columns)
}

// Open implements binder.Externals.
func (in *Intake) Open(sourceText, formatText []byte, schema types.Schema) (string, func(context.Context, plan.Reading) error, error) {
	from, format, err := spec.ParseExternal(sourceText, formatText)
	if err != nil {
		return "", nil, errs.Invalid("%w", err)
	}
	if err := in.MayReach(max(from.Reach(), format.Reach())); err != nil {
		return "", nil, err
	}
	for i, field := range schema {
		if field.Type == types.String && slices.Contains(in.MultiValued, field.Name) {
			schema[i].Type = types.MultiString
		}
	}
	input := pipeline.Outside{
		Source: from, Format: format, ScratchDir: in.ScratchDir, Reject: in.reject,
		SeveralValues: func(columns []string) error { return errs.Invalid("%w", severalValues{columns}) },
	}
	return from.Type, func(ctx context.Context, reading plan.Reading) error { return in.read(ctx, input, reading) }, input.Check(schema)
}

func (in *Intake) read(ctx context.Context, input pipeline.Outside, reading plan.Reading) error {
	counters, err := input.Read(ctx, reading)
	in.mutex.Lock()
	defer in.mutex.Unlock()
	in.counters.Add(counters)
	return err
}

func (in *Intake) reject(reject pipeline.Reject) error {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if in.Discreet {
		reject = pipeline.Discreet(reject)
	}
	if in.rejects++; len(in.samples) < maxRejectSamples {
		input := strings.ToValidUTF8(string(reject.Bytes[:min(len(reject.Bytes), maxSampleBytes)]), "\uFFFD")
		in.samples = append(in.samples, metadata.RejectSample{Origin: reject.Origin.String(), Reason: reject.Reason, Input: input, Stored: reject.Stored})
	}
	if in.Keep != nil {
		if err := in.Keep(reject); err != nil {
			return err
		}
	}
	if err := pipeline.TooManyRejects(reject, in.rejects, in.MaxRejects); err != nil {
		return errs.Invalid("CannotParseExternalData: %w; the context key [maxParseExceptions] sets how many such rows to allow", err)
	}
	return nil
}

func (in *Intake) report() metadata.TaskReport {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	c := in.counters
	return metadata.TaskReport{Rejects: in.samples, Rows: spec.RowStats{
		Processed: c.Processed, ProcessedBytes: c.ProcessedBytes, ProcessedWithError: c.ProcessedWithError, Unparseable: c.Unparseable,
	}}
}
