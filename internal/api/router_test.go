package api

import (
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
)

func testRouter(token string) *Router {
	router := NewRouter(token, slog.New(slog.DiscardHandler))
	echo := JSON(func(r *Request) (value any, err error) {
		err = r.ReadJSON(&value)
		return value, err
	})
	router.Add(
		Route{Pattern: "POST /echo", Access: access.Read, Handle: echo, MaxBodyBytes: 8},
		Route{Pattern: "GET /hello", Access: access.Read, Handle: JSON(func(*Request) (any, error) { return "hello", nil })},
		Route{Pattern: "GET /late", Access: access.Read, Handle: JSON(func(*Request) (any, error) { return nil, errs.New(errs.Timeout, "late") })},
		Route{Pattern: "GET /half", Access: access.Read, Handle: func(w http.ResponseWriter, _ *Request) error {
			_, _ = io.WriteString(w, "[1,")
			_ = http.NewResponseController(w).Flush()
			return errors.New("broke")
		}},
	)
	return router
}

func TestRouter(t *testing.T) {
	const local, remote = "http://localhost:8888", "http://db.example"
	for _, c := range []struct {
		name, token, request, body string
		headers                    []string
		status                     int
	}{
		{"plain", "", "POST " + local + "/echo", "1", nil, 200},
		{"trailing slash and byte-order mark", "", "POST http://[::1]:1/echo/", "\uFEFF1", nil, 200},
		{"too large", "", "POST " + local + "/echo", "123456789", nil, 413},
		{"not JSON", "", "POST " + local + "/echo", "{", nil, 400},
		{"wrong method", "", "GET " + local + "/echo", "", nil, 405},
		{"unknown to us", "", "GET " + local + "/druid/v9", "", nil, 501},
		{"unknown", "", "GET " + local + "/nothing", "", nil, 404},
		{"kind", "", "GET " + local + "/late", "", nil, 504},
		{"foreign host", "", "GET " + remote + "/hello", "", nil, 403},
		{"own page", "", "POST " + local + "/echo", "1", []string{"Origin", local}, 200},
		{"other page", "", "POST " + local + "/echo", "1", []string{"Origin", "http://localhost:3000"}, 403},
		{"other page's script", "", "GET " + local + "/hello", "", []string{"Sec-Fetch-Site", "cross-site"}, 403},
		{"link", "", "GET " + local + "/hello", "", []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"}, 200},
		{"other page's form", "", "POST " + local + "/echo", "1", []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"}, 403},
		{"no token", "s3", "GET " + local + "/hello", "", nil, 401},
		{"no token, no endpoint", "s3", "GET " + local + "/nothing", "", nil, 401},
		{"wrong token", "s3", "GET " + remote + "/hello", "", []string{"Authorization", "Bearer s4"}, 401},
		{"bearer", "s3", "GET " + remote + "/hello", "", []string{"Authorization", "Bearer s3"}, 200},
		{"basic", "s3", "GET " + remote + "/hello", "", []string{"Authorization", "Basic bWU6czM="}, 200},
	} {
		method, target, _ := strings.Cut(c.request, " ")
		request, reply := httptest.NewRequest(method, target, strings.NewReader(c.body)), httptest.NewRecorder()
		for i := 0; i < len(c.headers); i += 2 {
			request.Header.Set(c.headers[i], c.headers[i+1])
		}
		testRouter(c.token).ServeHTTP(reply, request)
		var body ErrorBody
		if reply.Code != c.status || c.status != 200 && (json.Unmarshal(reply.Body.Bytes(), &body) != nil || body.ErrorMessage == "") {
			t.Errorf("%s: got %d %s, want %d", c.name, reply.Code, reply.Body, c.status)
		}
	}
}

func TestFailureAfterTheReplyBeganBreaksTheConnection(t *testing.T) {
	server := httptest.NewServer(testRouter(""))
	defer server.Close()
	reply, err := http.Get(server.URL + "/half")
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if body, err := io.ReadAll(reply.Body); err == nil {
		t.Fatalf("the reply ended cleanly: %s", body)
	}
}
