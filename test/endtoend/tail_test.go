package endtoend

import (
	"bufio"
	"strings"
	"syscall"
	"testing"
)

// tail returns a function that gives the command's next line.
func (s *server) tail(args ...string) (next func() string) {
	process := s.command(s.Context(), append([]string{"tail"}, args...)...)
	out, err := process.StdoutPipe()
	check(s.T, err)
	check(s.T, process.Start())
	s.Cleanup(func() { _ = process.Wait() })
	lines := bufio.NewScanner(out)
	return func() string {
		lines.Scan()
		return lines.Text()
	}
}

func TestTailGoesOnAfterAKill(t *testing.T) {
	u := newUser(t)
	s := u.serve()
	push := func(k string) { s.post("/api/v1/tables/t/events", `{"timestamp":"2024-01-01","k":"`+k+`"}`) }
	push("a")
	rows, counts := s.tail("-f", "json", "SELECT k FROM t"), s.tail("--watch", "-f", "csv", "SELECT COUNT(*) AS n FROM t")
	want(t, rows(), `{"k":"a"}`)
	want(t, counts()+" "+counts()+counts(), "n 1")
	news := s.tail("-f", "csv", "t")
	want(t, news(), "__time,k")
	push(`\u001b`)
	want(t, rows(), `{"k":"\u001b"}`)
	want(t, news(), `2024-01-01T00:00:00.000Z,\x1b`)
	want(t, counts()+" "+counts()+counts(), "n 2")

	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		s.stop(signal)
		s = u.start("serve", "--listen", strings.TrimPrefix(s.url, "http://"), "--log-level", "warn")
		push(signal.String())
		want(t, rows(), `{"k":"`+signal.String()+`"}`)
	}
	s.run("tail", "SELECT k FROM t LIMIT 1").says(1, "add ORDER BY __time DESC")
}
