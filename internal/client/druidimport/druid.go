package druidimport

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
)

// scanBatchRows bounds what is held of a scan. A row of sketches can take a megabyte.
const scanBatchRows = 256

// druid is the cluster that is read.
type druid struct {
	router   *client.Client
	patience time.Duration
}

// ErrDenied matches Druid's refusals of the credentials.
var ErrDenied = errors.New("denied by Druid")

// druidRefusal is an error that Druid reported.
type druidRefusal struct {
	status  int
	message string
}

func (r *druidRefusal) Error() string { return r.message }

func (r *druidRefusal) Is(target error) bool {
	return target == ErrDenied && (r.status == http.StatusUnauthorized || r.status == http.StatusForbidden)
}

// Do implements caller.
func (d druid) Do(ctx context.Context, r client.Request, result any) error {
	return blameDruid(ctx, r, d.router.Do(ctx, r, result))
}

// blameDruid words an error so that it is not taken for Ogham's.
func blameDruid(ctx context.Context, r client.Request, err error) error {
	refusal, refused := errors.AsType[*client.Refusal](err)
	switch {
	case err == nil || ctx.Err() != nil:
		return cmp.Or(ctx.Err(), err)
	case !refused:
		return errs.New(errs.Unavailable, "reading from Druid: %v", err)
	}
	reason := refusal.Message
	switch {
	case refusal.Status == http.StatusUnauthorized:
		reason = "give --druid-user, and put the password in OGHAM_DRUID_PASSWORD"
	case refusal.Status/100 == 3, refusal.Status == http.StatusNotFound && len(r.Names) == 0:
		reason = "the address must be that of a router, with druid.router.managementProxy.enabled"
	case refusal.Foreign:
		reason = refusal.Reply
	}
	path := r.Path
	for _, name := range r.Names {
		path = strings.Replace(path, "{}", name, 1)
	}
	return &druidRefusal{refusal.Status, fmt.Sprintf("Druid answered %d to %s %s: %.500s", refusal.Status, r.Method, path, strings.TrimSpace(reason))}
}

// query completes a native query so that it reads exactly the given segments: none that a task is still filling, and
// none that have taken their place.
func (d druid) query(table string, c chunk, segments []segment, query object) client.Request {
	descriptors := make([]object, len(segments))
	for i, s := range segments {
		descriptors[i] = object{"itvl": c.Interval, "ver": s.Version, "part": s.ShardSpec.PartitionNum}
	}
	query["dataSource"], query["intervals"] = table, object{"type": "segments", "segments": descriptors}
	query["context"] = object{
		"timeout": d.patience.Milliseconds(), "priority": -1,
		"useCache": false, "populateCache": false, "useResultLevelCache": false, "populateResultLevelCache": false,
	}
	return post(query, "/druid/v2")
}

// scan yields each of a chunk's segments as JSON lines. Unless they come to the expected rows, it ends in an
// error, so that a part never replaces the whole.
func (d druid) scan(ctx context.Context, table string, c chunk, expected int64, starting func(segment int)) iter.Seq2[work.File, error] {
	return func(yield func(work.File, error) bool) {
		var total int64
		for i, s := range c.segments {
			starting(i)
			request := d.query(table, c, []segment{s}, object{"queryType": "scan", "resultFormat": "list", "batchSize": scanBatchRows})
			reply, err := d.router.Open(ctx, request)
			if err != nil {
				yield(work.File{}, blameDruid(ctx, request, err))
				return
			}
			scanned := &scannedRows{batches: json.NewDecoder(reply)}
			more := yield(work.File{Name: s.Identifier, Content: scanned}, nil)
			if reply.Close(); !more {
				return
			}
			total += scanned.rows
		}
		if total != expected {
			yield(work.File{}, notYet{fmt.Errorf("of %v, Druid counted %s but sent %d", c.Interval, rowCount(expected), total)})
		}
	}
}

// scannedRows reads a scan's reply as JSON lines. Values pass as Druid wrote them, so no number loses a digit.
type scannedRows struct {
	batches *json.Decoder
	lines   []byte
	rows    int64
	ended   bool
}

func (r *scannedRows) Read(p []byte) (int, error) {
	for len(r.lines) == 0 {
		if r.ended {
			return 0, io.EOF
		}
		if err := r.advance(); err != nil {
			return 0, errs.New(errs.Unavailable, "Druid's rows broke off, so none of the chunk was stored: %v", err)
		}
	}
	n := copy(p, r.lines)
	r.lines = r.lines[n:]
	return n, nil
}

func (r *scannedRows) advance() error {
	if r.batches.InputOffset() == 0 || !r.batches.More() {
		bracket, err := r.batches.Token()
		r.ended = bracket == json.Delim(']')
		return err
	}
	var batch struct{ Events []json.RawMessage }
	if err := r.batches.Decode(&batch); err != nil {
		return err
	}
	r.rows += int64(len(batch.Events))
	for _, event := range batch.Events {
		r.lines = append(append(r.lines, event...), '\n')
	}
	return nil
}
