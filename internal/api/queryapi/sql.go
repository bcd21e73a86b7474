package queryapi

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/api/queryapi/results"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/statement"
	"github.com/ogham-db/ogham/internal/role/broker"
	"github.com/ogham-db/ogham/internal/types"
)

// sqlRequest is a query, and how to print its result.
type sqlRequest struct {
	broker.Request
	resultFormat string
	format       *results.Format
	printing     results.Options
}

func (a *API) sql(w http.ResponseWriter, r *api.Request) error {
	request, prepared, err := a.prepare(r, false)
	if err != nil {
		return err
	}
	defer prepared.Close()
	if prepared.Writes() {
		return a.write(w, r, request, prepared)
	}
	return a.answer(w, r, request, prepared)
}

// answer sends a query's rows. Until the first have left, it starts again if its input proves to have multi-value text.
func (a *API) answer(w http.ResponseWriter, r *api.Request, request sqlRequest, prepared *broker.Statement) error {
	begun, err := sendRows(w, request, prepared)
	if request.MultiValued = statement.MoreMultiValued(request.MultiValued, err); begun || request.MultiValued == nil {
		return err
	}
	if prepared, err = a.broker.Prepare(r.Context(), request.Request); err != nil {
		return err
	}
	defer prepared.Close()
	return a.answer(w, r, request, prepared)
}

func (request sqlRequest) nameReply(w http.ResponseWriter, id string) {
	// Set would respell these names, and not every client ignores letter case.
	w.Header()["X-Druid-SQL-Query-Id"] = []string{id}
	if request.printing.Header {
		w.Header()["X-Druid-SQL-Header-Included"] = []string{"yes"}
	}
}

func sendRows(w http.ResponseWriter, request sqlRequest, prepared *broker.Statement) (begun bool, _ error) {
	request.nameReply(w, prepared.ID)
	format := request.format
	request.printing.Zone, request.printing.StringifyArrays = prepared.Options.Zone, prepared.Options.StringifyArrays
	printer, out := results.NewPrinter(format, prepared.Columns, request.printing), newReply(w, prepared.Query, format.ContentType)
	*out.pending = printer.Begin(*out.pending)
	rows := newPress(printer, out, prepared.Columns)
	err := prepared.Run(rows.add)
	if err == nil {
		err = rows.finish()
	}
	*out.pending = printer.End(*out.pending)
	err = out.end(err)
	return out.stopWatching != nil, err
}

func mediaType(r *api.Request) string {
	name, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(name))
}

// readSQLRequest takes a body that starts with a brace as JSON, however it is labelled, since no SQL does.
func readSQLRequest(r *api.Request) (sqlRequest, error) {
	body, err := r.ReadBody()
	if err != nil {
		return sqlRequest{}, err
	}
	text := string(body)
	switch label := mediaType(r); {
	case label == "application/json" || bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")):
		return decodeSQLRequest(text)
	case label == "application/x-www-form-urlencoded" && !strings.ContainsAny(text, " \t\r\n"):
		// Encoded text has no white space. What has some was sent as typed, as by curl -d, and its + and % are SQL.
		if text, err = url.QueryUnescape(strings.TrimPrefix(text, "query=")); err != nil {
			return sqlRequest{}, errs.Invalid("the form is not properly encoded: %v", err)
		}
	}
	return sqlRequest{Request: broker.Request{SQL: text}}, nil
}

func decodeSQLRequest(text string) (sqlRequest, error) {
	document, err := types.ParseJSON(text)
	if err != nil {
		return sqlRequest{}, errs.Invalid("the request's body is %w; to send bare SQL, use Content-Type: text/plain", err)
	}
	var f fieldReader
	fields := as[map[string]any](&f, "the request's body", "an object", document)
	request := sqlRequest{
		Request: broker.Request{
			SQL:     as[string](&f, "[query]", "text", fields["query"]),
			Context: as[map[string]any](&f, "[context]", "an object", fields["context"]),
		},
		resultFormat: as[string](&f, "[resultFormat]", "text", fields["resultFormat"]),
		printing: results.Options{
			Header: f.flag(fields, "header"), TypesHeader: f.flag(fields, "typesHeader"), SQLTypesHeader: f.flag(fields, "sqlTypesHeader"),
		},
	}
	for _, item := range as[[]any](&f, "[parameters]", "an array", fields["parameters"]) {
		parameter := as[map[string]any](&f, "a parameter", `an object such as {"type": "VARCHAR", "value": "a"}`, item)
		request.Parameters = append(request.Parameters, broker.Parameter{
			Type: as[string](&f, "a parameter's [type]", "text", parameter["type"]), Value: parameter["value"],
		})
	}
	switch printing := request.printing; {
	case f.err != nil:
		return request, f.err
	case fields["query"] == nil:
		return request, errs.Invalid("the request has no [query]; native queries go to /druid/v2")
	case !printing.Header && (printing.TypesHeader || printing.SQLTypesHeader):
		return request, errs.Invalid("[typesHeader] and [sqlTypesHeader] need [header] to be true")
	}
	return request, nil
}

// fieldReader keeps the first fault in a request's fields. A null field counts as absent.
type fieldReader struct {
	err error
}

func (f *fieldReader) mustBe(place, what string, value any) {
	f.err = cmp.Or(f.err, errs.Invalid("%s must be %s, but is %.80s", place, what, types.AppendJSON(nil, value)))
}

func as[T any](f *fieldReader, place, what string, value any) T {
	typed, ok := value.(T)
	if !ok && value != nil {
		f.mustBe(place, what, value)
	}
	return typed
}

func (f *fieldReader) flag(fields map[string]any, name string) bool {
	if fields[name] == nil {
		return false
	}
	text, _ := types.ToString(fields[name])
	flag, err := strconv.ParseBool(text)
	if err != nil {
		f.mustBe("["+name+"]", "true or false", fields[name])
	}
	return flag
}
