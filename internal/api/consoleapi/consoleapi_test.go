package consoleapi_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/api/consoleapi"
	"github.com/ogham-db/ogham/metadata"
)

func send(router http.Handler, request, body string, header http.Header) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(request, " ")
	r, reply := httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header = header
	router.ServeHTTP(reply, r)
	return reply
}

func TestFilesNeedNoCredentialsAndCarryThePolicy(t *testing.T) {
	router := api.NewRouter("secret", slog.Default())
	router.Add(consoleapi.FileRoutes()...)
	for path, kind := range map[string]string{"/": "text/html", "/console/js/main.js": "text/javascript", "/console/icon.svg": "image/svg"} {
		reply := send(router, "GET "+path, "", http.Header{})
		header := reply.Header()
		if reply.Code != http.StatusOK || !strings.HasPrefix(header.Get("Content-Type"), kind) || !strings.Contains(header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s: %d %v", path, reply.Code, header)
		}
		if again := send(router, "GET "+path, "", http.Header{"If-None-Match": {header.Get("ETag")}}); again.Code != http.StatusNotModified {
			t.Errorf("%s again: %d", path, again.Code)
		}
	}
	for path, status := range map[string]int{"/console/js": 404, "/console/missing.js": 404, "/console/": 302, "/unified-console.html": 302} {
		if reply := send(router, "GET "+path, "", http.Header{}); reply.Code != status {
			t.Errorf("%s: got %d, want %d", path, reply.Code, status)
		}
	}
}

func TestDashboards(t *testing.T) {
	catalog, err := metadata.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "catalog"), metadata.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer catalog.Close()
	router := api.NewRouter("", slog.Default())
	router.Add(consoleapi.DashboardRoutes(catalog)...)
	const all, one = " /api/v1/dashboards", " /api/v1/dashboards/Sales%20team"
	for _, step := range []struct {
		request, body string
		status        int
		want          string
	}{
		{"GET" + all, "", 200, "[]"},
		{"POST" + one, `{"tiles": [{"title": "a", "view": {"id": 9007199254740993}}]}`, 200, `"name":"Sales team","format":1,"revision":1`},
		{"GET" + one, "", 200, `{"id":9007199254740993}`},
		{"POST" + one, `{}`, 409, "has changed since it was read"},
		{"POST" + one, `{"revision": 1, "format": 2}`, 400, "reads up to version 1"},
		{"POST" + one, `{"revision": 1, "tiles": [` + strings.Repeat("{},", 100) + `{}]}`, 400, "at most 100 tiles"},
		{"POST" + one, `{"revision": 1, "refreshSeconds": 5}`, 200, `"revision":2`},
		{"GET" + all, "", 200, `"refreshSeconds":5,"tiles":[]`},
		{"POST" + all + "/.ogham", `{}`, 400, "cannot start with a dot"},
		{"DELETE" + one, "", 200, "Sales team"},
		{"DELETE" + one, "", 404, "there is no dashboard"},
		{"GET" + one, "", 404, "there is no dashboard"},
	} {
		if reply := send(router, step.request, step.body, http.Header{}); reply.Code != step.status || !strings.Contains(reply.Body.String(), step.want) {
			t.Fatalf("%s: got %d %s, want %d with %s", step.request, reply.Code, reply.Body, step.status, step.want)
		}
	}
}
