package server

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

// described checks requests and their replies against the description that a server gives of itself.
type described struct {
	harness
	routes        map[string]*routers.Route // by pattern
	succeeded     map[string]bool
	authorization string
}

// featureChecks call the routes of each feature, whose own test file adds them.
var featureChecks []func(described)

func describe(h harness) described {
	response, err := http.Get(h.URL() + "/api/v1/openapi.json") //nolint:noctx // a test's own server
	h.want(err, nil)
	defer response.Body.Close()
	document, err := openapi3.NewLoader().LoadFromIoReader(response.Body)
	h.want(err, nil)
	h.want(document.Validate(h.Context()), nil)
	d := described{h, map[string]*routers.Route{}, map[string]bool{}, ""}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			d.routes[method+" "+path] = &routers.Route{Spec: document, Path: path, PathItem: item, Method: method, Operation: operation}
		}
	}
	return d
}

// check sends a pattern, with t for each of its parameters. A request that should succeed must match too.
func (d described) check(status int, request, contentType, body string) {
	d.Helper()
	pattern, query, _ := strings.Cut(request, "?")
	route := d.routes[pattern]
	path := strings.NewReplacer("{table}", "t", "{name}", "t").Replace(route.Path)
	r, _ := http.NewRequestWithContext(d.Context(), route.Method, d.URL()+path+"?"+query, strings.NewReader(body))
	r.Header.Set("Content-Type", contentType)
	r.Header.Set("Authorization", d.authorization)
	input := &openapi3filter.RequestValidationInput{
		Request: r, Route: route, PathParams: map[string]string{"table": "t", "name": "t"},
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true},
	}
	if status == http.StatusOK {
		d.succeeded[pattern] = true
		if err := openapi3filter.ValidateRequest(d.Context(), input); err != nil {
			d.Errorf("%s: %v", request, err)
		}
	}
	response, err := http.DefaultClient.Do(r)
	d.want(err, nil)
	defer response.Body.Close()
	reply := &openapi3filter.ResponseValidationInput{RequestValidationInput: input, Status: response.StatusCode, Header: response.Header}
	text, _ := io.ReadAll(response.Body)
	if err := openapi3filter.ValidateResponse(d.Context(), reply.SetBodyBytes(text)); err != nil || response.StatusCode != status {
		d.Errorf("%s: %d %.300s: %v", request, response.StatusCode, text, err)
	}
}

func TestOpenAPIDescribesTheServer(t *testing.T) {
	openapi3filter.RegisterBodyDecoder("application/x-tar", openapi3filter.FileBodyDecoder)
	d := describe(start(t, Config{}))
	served := slices.DeleteFunc(d.routeTable.Patterns(), func(pattern string) bool { return !strings.Contains(pattern, " /api/") })
	d.want(slices.Sorted(maps.Keys(d.routes)), served)

	const (
		table, dashboard = "POST /api/v1/tables/{table}/", " /api/v1/dashboards/{name}"
		asJSON, asForm   = "application/json", "multipart/form-data; boundary=b"
		form             = "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.csv\"\r\nContent-Type: application/octet-stream\r\n\r\n" +
			"when,k\n2024-01-01,01\n\r\n--b--\r\n"
	)
	d.check(200, table+"load?timeColumn=when&textColumns=k&skipBadRows=true", asForm, form)
	d.check(400, table+"load?unknown=1", asForm, form)
	d.check(400, table+"load", asForm, "--b\r\nContent-Disposition: form-data; name=\"timeColumn\"\r\n\r\nnone\r\n"+form)
	loaded := d.moment()
	d.check(200, table+"events", asJSON, `[{"k":"a"},{"k":"b","timestamp":"never"}]`)
	d.check(400, table+"events", asJSON, "")
	d.check(200, table+"clone", asJSON, `{"target":"copy"}`)
	d.check(400, table+"clone", asJSON, `{}`)
	d.check(200, table+"rejects/replay?source=push", asJSON, `{"type":"index","spec":{"ioConfig":{"inputFormat":{"type":"json"}},
		"dataSchema":{"dataSource":"t","timestampSpec":{"column":"none","missingValue":"2024-01-01"},"dimensionsSpec":{"dimensions":["k"]}}}}`)
	d.check(200, table+"restore", asJSON, loaded)
	d.check(200, "POST /api/v1/backup", "", "")
	d.check(200, "POST"+dashboard, asJSON, `{"refreshSeconds":5,"tiles":[{"title":"a","show":"line","view":{"table":"t"}}]}`)
	d.check(409, "POST"+dashboard, asJSON, `{}`)
	d.check(200, "GET"+dashboard, "", "")
	d.check(200, "GET /api/v1/dashboards", "", "")
	d.check(200, "DELETE"+dashboard, "", "")
	d.check(404, "GET"+dashboard, "", "")
	d.check(200, "GET /api/v1/openapi.json", "", "")
	for _, check := range featureChecks {
		check(d)
	}
	d.want(slices.Sorted(maps.Keys(d.succeeded)), served)

	options := d.call("POST /api/v1/tables/t/load?unknown=1", form, "Content-Type", asForm).at("errorMessage").(string)
	_, options, _ = strings.Cut(options, "there are ")
	var names []string
	for _, parameter := range d.routes[table+"load"].Operation.Parameters {
		names = append(names, parameter.Value.Name)
	}
	d.want(slices.Sorted(slices.Values(names)), slices.Sorted(strings.SplitSeq(options, ", ")))
}
