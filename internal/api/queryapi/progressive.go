package queryapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"sync"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/api/queryapi/results"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// maxInterimBytes is about where an interim answer is cut off.
const maxInterimBytes = 1 << 20

// progressive answers a SQL request with server-sent events. docs/querying.md describes them.
func (a *API) progressive(w http.ResponseWriter, r *api.Request) error {
	request, err := readSQLRequest(r)
	if err != nil {
		return err
	}
	format, err := EventFormat(request.resultFormat)
	if err != nil {
		return err
	} else if request.printing.Header {
		return errs.New(errs.Unsupported, "[header] is not supported here, since each event has its columns")
	}
	request.Caller = r.Principal
	prepared, err := a.broker.Prepare(r.Context(), request.Request)
	if err != nil {
		return err
	}
	defer prepared.Close()
	request.nameReply(w, prepared.ID)
	printing := results.Options{Zone: prepared.Options.Zone, StringifyArrays: prepared.Options.StringifyArrays}
	out := &progress{
		events: api.NewEvents(prepared.Context(), w), columns: AppendColumns(nil, prepared.Columns),
		printer: results.NewPrinter(format, prepared.Columns, printing),
	}
	defer out.events.Close()
	switch err := prepared.RunProgressively(out.takeInterim, out.report, out.takeExact); {
	case err == nil:
		return out.sendRows("result", `"done":1,`, &out.exact)
	case out.events.Begun():
		failure, _ := json.Marshal(api.ErrorBodyOf(err)) // it is all text
		return out.send("error", failure)
	default:
		return err
	}
}

// EventFormat returns the format that prints, each on a line, the rows of events that have a resultFormat.
func EventFormat(name string) (*results.Format, error) {
	format, err := results.Named(cmp.Or(name, "array") + "Lines")
	if err != nil {
		return nil, errs.New(errs.Unsupported, "the resultFormat [%.80s] is not supported here; use array or object", name)
	}
	return format, nil
}

// AppendColumns describes a result's columns in JSON.
func AppendColumns(text []byte, columns types.Schema) []byte {
	text = append(text, '[')
	for i, column := range columns {
		if i > 0 {
			text = append(text, ',')
		}
		text = types.AppendJSONString(append(text, `{"name":`...), column.Name)
		text = types.AppendJSONString(append(text, `,"type":`...), column.Type.Native())
		text = append(types.AppendJSONString(append(text, `,"sqlType":`...), results.SQLTypeName(column.Type)), '}')
	}
	return append(text, ']')
}

// progress sends the events of one query.
type progress struct {
	mutex   sync.Mutex
	events  *api.Events
	columns []byte
	printer *results.Printer
	// Both have a row on each line.
	interim, exact []byte
	truncated      bool
}

func (p *progress) takeInterim(a *vector.Arena, batch vector.Batch) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.truncated = len(p.interim) >= maxInterimBytes; !p.truncated {
		p.interim = p.printer.Rows(p.interim, a, batch)
	}
	return nil
}

func (p *progress) report(done float64, answered bool) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	share, truncated := `"done":`+strconv.FormatFloat(done, 'g', 4, 64), p.truncated
	if p.truncated = false; answered {
		return p.sendRows("interim", share+`,"truncated":`+strconv.FormatBool(truncated)+",", &p.interim)
	}
	p.interim = p.interim[:0]
	if len(p.exact) > 0 {
		if err := p.sendRows("rows", "", &p.exact); err != nil {
			return err
		}
	}
	return p.send("progress", []byte("{"+share+"}"))
}

func (p *progress) takeExact(a *vector.Arena, batch vector.Batch) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.exact = p.printer.Rows(p.exact, a, batch); len(p.exact) < sendBytes {
		return nil
	}
	return p.sendRows("rows", "", &p.exact)
}

// sendRows sends an event of some fields and some lines, which it empties.
func (p *progress) sendRows(kind, fields string, lines *[]byte) error {
	rows := bytes.ReplaceAll(bytes.TrimSuffix(*lines, []byte("\n")), []byte("\n"), []byte(","))
	*lines = (*lines)[:0]
	return p.send(kind, []byte("{"+fields+`"columns":`), p.columns, []byte(`,"rows":[`), rows, []byte("]}"))
}

func (p *progress) send(kind string, data ...[]byte) error {
	if err := p.events.Add(kind, "", func(text []byte) []byte { return append(text, bytes.Join(data, nil)...) }); err != nil {
		return err
	}
	return p.events.Flush()
}
