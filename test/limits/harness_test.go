// Package limits takes the built program past the limits in docs/limits.md, with little memory.
// Each excess must be refused in words, or coped with; the process must stay near its memory and go on answering.
package limits

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
)

const (
	memoryMB = 256
	// peakMB allows for the program's own pages, and for garbage that is not yet collected.
	peakMB = memoryMB * 3 / 2
	// A server is killed at killMB, so that a failing test does not take the machine with it.
	killMB = 4 * memoryMB
	// patience is far above what anything here needs, so that a busy machine fails no test.
	patience = time.Minute
)

var binary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "ogham-limits-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "ogham")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../../cmd/ogham").CombinedOutput(); err != nil {
		log.Panicf("%v\n%s", err, output)
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// server is a process of a test's own. Its table t has 4,096 rows, each with a number n and a text s.
type server struct {
	*testing.T
	address, folder string
	process         *os.Process
}

func serve(t *testing.T) *server {
	if runtime.GOOS != "linux" {
		t.Skip("the peak of memory is read from /proc")
	}
	s := &server{T: t, folder: t.TempDir()}
	command := exec.Command(binary, "serve", "--listen", "127.0.0.1:0", "--log-level", "error", "--memory", fmt.Sprint(memoryMB, "MiB"))
	command.Dir, command.Env, command.Stderr = s.folder, []string{"GOMAXPROCS=2"}, t.Output()
	out, err := command.StdoutPipe()
	check(t, err)
	check(t, command.Start())
	s.process = command.Process
	t.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
	line, _ := bufio.NewReader(out).ReadString('\n')
	if s.address = regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(line); s.address == "" {
		t.Fatalf("the server did not start: %q", line)
	}
	go func() {
		for t.Context().Err() == nil && s.peakMB() < killMB {
			time.Sleep(10 * time.Millisecond)
		}
		if t.Context().Err() == nil {
			_ = s.process.Kill()
		}
	}()
	s.wants("/api/v1/tables/t/events", series(4096, "\n", `{"timestamp":1700000000000,"n":%[1]d,"s":"s%[1]d"}`), "4096")
	return s
}

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMB returns the most memory that the process has had resident, or killMB if it has gone.
func (s *server) peakMB() int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Pid))
	found := peakLine.FindSubmatch(status)
	if found == nil {
		return killMB
	}
	kB, _ := strconv.Atoi(string(found[1]))
	return kB >> 10
}

// carriesOn checks that the server still answers, and that it has kept to its memory.
func (s *server) carriesOn() {
	s.Helper()
	peak := s.peakMB()
	if s.Logf("the peak was %d MB", peak); peak > peakMB {
		s.Fatalf("that is too much for --memory %dMB", memoryMB)
	}
	s.wants(sqlPath, "SELECT SUM(n) FROM t", "8386560")
}

// post returns a reply's status and the start of its body, or else what went wrong.
func (s *server) post(path, body string) string {
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	contentType := "application/json"
	switch path {
	case sqlPath:
		contentType = "text/plain"
	case loadPath:
		contentType = "multipart/form-data; boundary=cut"
		body = "--cut\r\nContent-Disposition: form-data; name=file\r\n\r\n" + body + "\r\n--cut--\r\n"
	}
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+s.address+path, strings.NewReader(body))
	request.Header.Set("Content-Type", contentType)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	start, _ := io.ReadAll(io.LimitReader(reply.Body, 4<<10))
	if _, err := io.Copy(io.Discard, reply.Body); err != nil {
		return fmt.Sprintf("%.200s is broken off: %v", start, err)
	}
	return fmt.Sprintf("%d %s", reply.StatusCode, start)
}

// wants makes a request whose reply must match a pattern.
func (s *server) wants(path, body, pattern string) {
	s.Helper()
	if reply := s.post(path, body); !regexp.MustCompile(pattern).MatchString(reply) {
		s.Errorf("want %q, got %.400s", pattern, reply)
	}
}

const sqlPath, nativePath = "/druid/v2/sql", "/druid/v2"

// excess is a request, made only when it is needed, and a pattern for its reply.
type excess struct {
	name, path string
	body       func() string
	reply      string
}

func try(t *testing.T, excesses []excess) {
	for _, e := range excesses {
		t.Run(e.name, func(t *testing.T) {
			s := serve(t)
			s.wants(e.path, e.body(), e.reply)
			s.carriesOn()
		})
	}
}

// series joins a format's results for the numbers below n.
func series(n int, separator, format string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, separator)
}

func text(body string) func() string { return func() string { return body } }

// nested returns a frame whose @ is replaced by a core inside n pairs of brackets.
func nested(frame string, n int, opening, core, closing string) func() string {
	return func() string {
		return strings.Replace(frame, "@", strings.Repeat(opening, n)+core+strings.Repeat(closing, n), 1)
	}
}

// listed returns a frame whose @ is replaced by a series with commas.
func listed(frame string, n int, format string) func() string {
	return func() string { return strings.Replace(frame, "@", series(n, ",", format), 1) }
}

func in(dialect string, query func() string) func() string {
	return func() string {
		body, _ := json.Marshal(map[string]any{"query": query(), "context": map[string]string{"dialect": dialect}})
		return string(body)
	}
}

// bomb returns gzip that holds a start, and then about sizeMB of a repeated filling.
func bomb(start, filling string, sizeMB int) func() string {
	zipped := func(plain string) string {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		_, _ = io.WriteString(w, plain)
		_ = w.Close()
		return out.String()
	}
	return func() string {
		return zipped(start) + strings.Repeat(zipped(strings.Repeat(filling, 1<<20/len(filling))), sizeMB)
	}
}
