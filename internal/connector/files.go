package connector

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

func init() {
	connectors[binder.FilesConnector] = connector{open: openFiles, uses: func(condition *expr.Expr) plan.Use {
		if pipeline.SkipsBy(condition) {
			return plan.Skips
		}
		return plan.Ignores
	}}
}

// files is whatever EXTERN can read. A row that does not fit the table's columns fails the query.
type files struct{ pipeline.Outside }

func openFiles(options json.RawMessage, scratchDir string) (source, error) {
	var given struct{ InputSource, InputFormat string }
	if err := json.Unmarshal(options, &given); err != nil {
		return nil, err
	}
	from, format, err := spec.ParseExternal([]byte(given.InputSource), []byte(given.InputFormat))
	if err != nil {
		return nil, errs.Invalid("%w", err)
	}
	return files{pipeline.Outside{
		Source: from, Format: format, ScratchDir: scratchDir, Exact: true,
		Reject: func(reject pipeline.Reject) error { return pipeline.TooManyRejects(reject, 1, 0) },
		SeveralValues: func(columns []string) error {
			return errs.Invalid("the column [%s] has several values in one row; declare it VARCHAR ARRAY", columns[0])
		},
	}}, nil
}

func (f files) reach() spec.Reach { return max(f.Source.Reach(), f.Format.Reach()) }

func (f files) describe(ctx context.Context, declared types.Schema) (description, error) {
	found, err := f.Survey(ctx)
	if err != nil {
		return description{}, err
	}
	d := description{location: found.FirstInput, columns: found.Columns, estimatedRows: found.Rows, selective: found.IsParquet}
	if found.Inputs > 1 {
		d.location += fmt.Sprintf(" and %d more", found.Inputs-1)
	}
	if declared == nil {
		return d, nil
	}
	d.columns = declared
	for _, column := range declared {
		// A field of JSON may be too rare for the sample to show.
		if len(found.Columns) > 0 && found.Columns.Index(column.Name) < 0 && f.Format.Type != "json" {
			return d, errs.Invalid("the first rows have no column [%s]%s; a file without a header needs findColumnsFromHeader => FALSE, and sparse JSON format => 'json'",
				column.Name, errs.Suggest(column.Name, found.Columns.Names()))
		}
	}
	return d, nil
}

func (f files) read(ctx context.Context, reading plan.Reading) error {
	_, err := f.Read(ctx, reading)
	return err
}
