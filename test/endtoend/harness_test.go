// Package endtoend tests the built binary from outside: through its command line, its signals and HTTP.
package endtoend

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/client"
)

// patience is far above what anything here needs, so that a busy machine fails no test.
const patience = time.Minute

var binary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "ogham-endtoend-")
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

func want(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
}

func eventually(t *testing.T, get func() any, wanted any) {
	t.Helper()
	for deadline := time.Now().Add(patience); fmt.Sprint(get()) != fmt.Sprint(wanted); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			want(t, get(), wanted)
		}
	}
}

// user runs commands in a folder of their own, with no OGHAM variables but those given.
type user struct {
	*testing.T
	folder string
	env    []string
}

func newUser(t *testing.T) user {
	t.Parallel()
	return user{T: t, folder: t.TempDir()}
}

func (u user) with(env ...string) user {
	u.env = slices.Concat(u.env, env)
	return u
}

func (u user) write(name, content string) {
	check(u.T, os.WriteFile(filepath.Join(u.folder, name), []byte(content), 0o600))
}

func (u user) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, binary, args...)
	command.Dir = u.folder
	command.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "OGHAM_") }), u.env...)
	return command
}

type outcome struct {
	*testing.T
	code     int
	out, err string
}

func (u user) run(args ...string) outcome { return u.pipe("", args...) }

func (u user) pipe(input string, args ...string) outcome {
	ctx, cancel := context.WithTimeout(u.Context(), patience)
	defer cancel()
	var out, errOut bytes.Buffer
	command := u.command(ctx, args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), &out, &errOut
	check(u.T, command.Start())
	_ = command.Wait() // the exit code says it
	return outcome{u.T, command.ProcessState.ExitCode(), out.String(), errOut.String()}
}

// prints wants success, exactly this output, and no other.
func (o outcome) prints(text string) {
	o.Helper()
	want(o.T, fmt.Sprint(o.code, o.err, "\n", o.out), "0\n"+text)
}

// says wants an exit code, and each part somewhere in what was printed.
func (o outcome) says(code int, parts ...string) {
	o.Helper()
	if o.code != code || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(o.out+o.err, part) }) {
		o.Fatalf("want exit code %d and %q, got %d and:\n%s%s", code, parts, o.code, o.out, o.err)
	}
}

// server is a running process, and a user whose commands go to it.
type server struct {
	user
	url     string
	client  *client.Client
	process *exec.Cmd
}

func (u user) serve(args ...string) *server {
	return u.start(append([]string{"serve", "--listen", "127.0.0.1:0", "--log-level", "warn"}, args...)...)
}

func (u user) start(args ...string) *server {
	u.Helper()
	process := u.command(u.Context(), args...)
	process.Stderr = u.Output()
	out, err := process.StdoutPipe()
	check(u.T, err)
	check(u.T, process.Start())
	u.Cleanup(func() { _ = process.Wait() })
	line, _ := bufio.NewReader(out).ReadString('\n')
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(line)
	if address == "" {
		u.Fatalf("the server did not start: %q", line)
	}
	api, err := client.New(address, "")
	check(u.T, err)
	return &server{u.with("OGHAM_URL=" + address), address, api, process}
}

// stop sends a signal and returns the exit code.
func (s *server) stop(signal syscall.Signal) int {
	check(s.T, s.process.Process.Signal(signal))
	return s.exitCode()
}

func (s *server) exitCode() int {
	_ = s.process.Wait()
	return s.process.ProcessState.ExitCode()
}

func (s *server) rows(query string) [][]string {
	s.Helper()
	rows, err := s.client.Select(s.Context(), query)
	check(s.T, err)
	return rows
}

func (s *server) post(path, body string) []byte {
	s.Helper()
	reply, err := http.Post(s.url+path, "application/json", strings.NewReader(body))
	check(s.T, err)
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		s.Fatalf("%s: %s, %v: %s", path, reply.Status, err, data)
	}
	return data
}
