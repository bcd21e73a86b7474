// Package export writes a query's rows as CSV or Parquet files, in places that the operator has allowed.
//
// Nothing is ever overwritten. The manifest is written last, and a failed export removes its files.
package export

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

const (
	manifestFolder = "_symlink_format_manifest/"
	maxFiles       = 10_000
)

// Job is one export.
type Job struct {
	Place   Place
	Name    string // starts the name of each file
	Format  string // CSV or PARQUET
	Columns types.Schema
	Rows    func(emit func(*vector.Arena, vector.Batch) error) error

	RowsPerFile    int64 // zero means one file
	Zone           *chrono.Zone
	EscapeFormulas bool
}

// Done is what an export wrote.
type Done struct {
	Rows         int64
	Files        []string // URIs
	EscapedCells int64
}

// encoder writes one file.
type encoder interface {
	write(*vector.Arena, vector.Batch) error
	finish() error
}

type exporting struct {
	Job
	Done
	ctx     context.Context
	folder  folder
	created []string

	file     io.WriteCloser // nil between files
	buffered *bufio.Writer
	encoder  encoder
	room     int64
}

// Run does an export.
func Run(ctx context.Context, job Job) (_ Done, err error) {
	writing, abort := context.WithCancel(ctx)
	defer abort()
	e := &exporting{Job: job, ctx: writing}
	if e.folder, err = job.Place.open(ctx); err != nil {
		return Done{}, err
	}
	defer e.folder.Close()
	if err = e.writeAll(); err == nil {
		return e.Done, nil
	}
	if abort(); e.file != nil {
		_ = e.file.Close() // it is removed next
	}
	for _, name := range e.created {
		err = errors.Join(err, e.folder.remove(context.WithoutCancel(ctx), name))
	}
	return Done{}, err
}

func (e *exporting) writeAll() error {
	if err := e.beginRows(); err != nil {
		return err
	}
	if err := e.Job.Rows(e.add); err != nil {
		return err
	}
	if err := e.endRows(); err != nil {
		return err
	}
	if err := e.writeText(manifestFolder+"druid_export_meta", "version: 1\n"); err != nil {
		return err
	}
	return e.writeText(manifestFolder+"manifest", strings.Join(e.Files, "\n")+"\n")
}

func (e *exporting) add(a *vector.Arena, batch vector.Batch) error {
	for from := 0; from < batch.Len; {
		if e.room == 0 {
			if err := e.endRows(); err != nil {
				return err
			}
			if err := e.beginRows(); err != nil {
				return err
			}
		}
		count := min(int64(batch.Len-from), e.room)
		if err := e.encoder.write(a, batch.Slice(a, from, from+int(count)).Flatten(a)); err != nil {
			return err
		}
		from, e.room, e.Done.Rows = from+int(count), e.room-count, e.Done.Rows+count
	}
	return nil
}

func (e *exporting) beginRows() (err error) {
	if len(e.Files) == maxFiles {
		return errs.New(errs.ResourceLimit, "an export writes at most %d files; raise rowsPerPage", maxFiles)
	}
	name := fmt.Sprintf("%s-worker0-partition%d.%s", e.Name, len(e.Files), strings.ToLower(e.Format))
	if err := e.begin(name); err != nil {
		return err
	}
	e.Files, e.room = append(e.Files, e.Place.uri+name), cmp.Or(e.RowsPerFile, math.MaxInt64)
	if e.Format == "PARQUET" {
		e.encoder = newParquet(e.buffered, e.Columns)
		return nil
	}
	e.encoder, err = newCSV(e.buffered, &e.Job, &e.EscapedCells)
	return err
}

func (e *exporting) endRows() error {
	if err := e.encoder.finish(); err != nil {
		return err
	}
	return e.end()
}

func (e *exporting) writeText(name, text string) error {
	if err := e.begin(name); err != nil {
		return err
	}
	_, _ = e.buffered.WriteString(text) // Flush reports a failure
	return e.end()
}

func (e *exporting) begin(name string) error {
	file, err := e.folder.create(e.ctx, name)
	if err != nil {
		return fmt.Errorf("cannot create %s%s: %w", e.Place.uri, name, err)
	}
	e.file, e.buffered, e.created = file, bufio.NewWriterSize(file, 256<<10), append(e.created, name)
	return nil
}

func (e *exporting) end() error {
	if err := e.buffered.Flush(); err != nil {
		return err
	}
	file := e.file
	e.file = nil
	return file.Close()
}
