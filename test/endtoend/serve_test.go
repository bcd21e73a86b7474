package endtoend

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestSecondServerIsRefused(t *testing.T) {
	s := newUser(t).serve()
	s.run("serve", "--listen", "127.0.0.1:0").says(1, "ogham-data")
	s.run("serve", "--data", "other", "--listen", strings.TrimPrefix(s.url, "http://")).says(1, "cannot listen", "--listen")
	want(t, s.rows("SELECT 1"), "[[1]]")
}

func TestTerminationFinishesRequestsAndPublishes(t *testing.T) {
	s := newUser(t).serve()
	s.post("/api/v1/tables/t/events", `{"n":1}`)

	address := strings.TrimPrefix(s.url, "http://")
	connection, err := net.Dial("tcp", address)
	check(t, err)
	defer connection.Close()
	replies := bufio.NewReader(connection)
	status := func() int {
		reply, err := http.ReadResponse(replies, nil)
		check(t, err)
		return reply.StatusCode
	}
	fmt.Fprintf(connection, "POST /api/v1/tables/t/events HTTP/1.1\r\nHost: %s\r\nExpect: 100-continue\r\nContent-Length: 7\r\n\r\n", address)
	want(t, status(), http.StatusContinue) // so the handler is running

	check(t, s.process.Process.Signal(syscall.SIGTERM))
	eventually(t, func() any { return s.run("status").code }, 3)
	fmt.Fprint(connection, `{"n":2}`)
	want(t, status(), http.StatusOK)
	want(t, s.exitCode(), 0)

	s = s.serve()
	want(t, s.rows("SELECT SUM(n) FROM t"), "[[3]]")
	want(t, s.rows("SELECT SUM(num_rows), MAX(is_realtime) FROM sys.segments WHERE datasource NOT LIKE 'ogham%'"), "[[2 0]]")
}

func TestFlagsWinOverVariablesAndThoseOverTheFile(t *testing.T) {
	u := newUser(t)
	u.write("ogham.json", `{"data": "from-file", "listen": "127.0.0.1:0", "log-level": "warn"}`)
	uses := func(s *server, folder string) {
		t.Helper()
		want(t, s.stop(syscall.SIGTERM), 0)
		_, err := os.Stat(filepath.Join(u.folder, folder, "catalog.db"))
		check(t, err)
	}
	uses(u.with("OGHAM_DATA=from-variable").start("serve", "--config", "ogham.json", "--data", "from-flag"), "from-flag")
	uses(u.with("OGHAM_DATA=from-variable").start("serve", "--config", "ogham.json"), "from-variable")
	uses(u.start("serve", "--config", "ogham.json"), "from-file")

	u.write("typo.json", `{"listen": "127.0.0.1:0", "dataa": "x"}`)
	u.run("serve", "--config", "typo.json").says(2, "dataa")
}

func TestToken(t *testing.T) {
	s := newUser(t).with("OGHAM_ADMIN_TOKEN=secret").serve()
	s.run("sql", "SELECT 1").says(4, "OGHAM_TOKEN")
	s.with("OGHAM_TOKEN=wrong").pipe(strings.Repeat("{\"n\":1}\n", 1<<20), "load", "-t", "t").says(4, "OGHAM_TOKEN")
	s.with("OGHAM_TOKEN=secret").run("sql", "-f", "csv", "SELECT 1 AS n").prints("n\n1\n")
}

func TestDemo(t *testing.T) {
	u := newUser(t)
	s := u.with("TMPDIR="+u.folder, "OGHAM_DATA=real").start("demo", "--listen", "127.0.0.1:0")
	history := s.rows("SELECT COUNT(*), COUNT(DISTINCT FLOOR(__time TO HOUR)) >= 24 FROM demo_visits")[0]
	want(t, history[1], true)
	eventually(t, func() any { return s.rows("SELECT COUNT(*) > " + history[0] + " FROM demo_visits") }, "[[true]]")
	want(t, s.rows("SELECT COUNT(*) FROM demo_visits WHERE speed IS NULL"), "[[0]]")
	want(t, s.rows("SELECT COUNT(*) > 0 FROM otel_spans WHERE service = 'storefront'"), "[[true]]")
	want(t, s.stop(syscall.SIGINT), 0)
	left, err := os.ReadDir(u.folder)
	check(t, err)
	want(t, len(left), 0)
}
