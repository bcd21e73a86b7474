package statement

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"log/slog"
	"strconv"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

// ResultsLife is how long the results of a query are kept, from when it starts.
const ResultsLife = 24 * time.Hour

const (
	resultsFolder      = "_results/"
	defaultRowsPerPage = 100_000
	maxPageBytes       = 16 << 20 // a page ends with the batch that passes this
	maxPages           = 100_000
	// pageHeader starts a page. Batches follow, each after its length, and the page's Page has its checksum.
	pageHeader = "OGHAMRES1"
)

// Results is the rows of a query in deep storage.
type Results struct {
	Columns         types.Schema `json:"columns"`
	Zone            string       `json:"zone"`
	StringifyArrays bool         `json:"stringifyArrays"`
	Folder          string       `json:"folder"`
	Pages           []Page       `json:"pages"`
	ExpiresMillis   int64        `json:"expires"`
}

// Page is one object of results.
type Page struct {
	Rows      int64  `json:"rows"`
	SizeBytes int64  `json:"bytes"`
	Checksum  uint32 `json:"checksum"`
}

func (r *Results) key(page int) string { return r.Folder + strconv.Itoa(page) }

func (r *Runner) keepResults(ctx context.Context, tenant metadata.Tenant, p *Planned) (Report, error) {
	results := &Results{
		Columns: p.Columns, Zone: p.Zone.String(), StringifyArrays: p.StringifyArrays,
		Folder: resultsFolder + string(tenant) + "/" + metadata.NewID() + "/", ExpiresMillis: r.Catalog.Now().Add(ResultsLife).UnixMilli(),
	}
	report, pageRows := Report{Results: results}, cmp.Or(p.RowsPerPage, defaultRowsPerPage)
	page, rows := []byte(pageHeader), int64(0)
	endPage := func() error {
		if len(results.Pages) == maxPages {
			return errs.New(errs.ResourceLimit, "the result has more than %d pages; raise rowsPerPage, or export it", maxPages)
		}
		sizeBytes, err := r.Store.Put(ctx, results.key(len(results.Pages)), func(w io.Writer) error {
			_, err := w.Write(page)
			return err
		})
		results.Pages = append(results.Pages, Page{rows, sizeBytes, crc32.ChecksumIEEE(page)})
		page, rows, report.Rows = page[:len(pageHeader)], 0, report.Rows+rows
		return err
	}
	err := p.Run(func(a *vector.Arena, batch vector.Batch) error {
		for from := 0; from < batch.Len; {
			to := from + int(min(int64(batch.Len-from), pageRows-rows))
			data, err := batch.Slice(a, from, to).AppendBinary(a, nil)
			page, rows, from = append(binary.AppendUvarint(page, uint64(len(data))), data...), rows+int64(to-from), to
			if err == nil && (rows == pageRows || len(page) > maxPageBytes) {
				err = endPage()
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && (rows > 0 || len(results.Pages) == 0) {
		err = endPage()
	}
	return report, err
}

// Read passes the rows of one page to emit.
func (r *Results) Read(ctx context.Context, store *deepstore.Store, page int, emit Emit) error {
	var buffer bytes.Buffer
	if err := store.Read(ctx, r.key(page), &buffer); err != nil {
		return err
	}
	data, known := bytes.CutPrefix(buffer.Bytes(), []byte(pageHeader))
	damaged := errs.New(errs.Corrupt, "page %d of the results is damaged, or was written by a newer release", page)
	if !known || crc32.ChecksumIEEE(buffer.Bytes()) != r.Pages[page].Checksum {
		return damaged
	}
	columns := make([]types.Type, len(r.Columns))
	for i, field := range r.Columns {
		columns[i] = field.Type
	}
	a := vector.NewArena()
	defer a.Release()
	for len(data) > 0 {
		length, n := binary.Uvarint(data)
		if n <= 0 || length > uint64(len(data)-n) {
			return damaged
		}
		a.Reset()
		batch, err := vector.DecodeBatch(a, data[n:][:length], columns)
		if err == nil {
			err = emit(a, batch)
		}
		if err != nil {
			return err
		}
		data = data[n:][length:]
	}
	return nil
}

// Sweeper deletes expired results.
type Sweeper struct {
	Store *deepstore.Store
	Log   *slog.Logger
}

// Run sweeps now and then until ctx ends.
func (s Sweeper) Run(ctx context.Context) error {
	for delay := time.Minute; wait.For(ctx, delay); delay = time.Hour {
		if err := s.Sweep(ctx, time.Now()); err != nil && ctx.Err() == nil {
			s.Log.Warn("cannot delete expired results", "error", err)
		}
	}
	return nil
}

// Sweep deletes the pages that have expired by some time.
func (s Sweeper) Sweep(ctx context.Context, now time.Time) (failure error) {
	for object, err := range s.Store.List(ctx, resultsFolder) {
		if err == nil && now.Sub(object.Modified) > ResultsLife {
			err = s.Store.Delete(ctx, object.Key)
		}
		failure = errors.Join(failure, err)
	}
	return failure
}
