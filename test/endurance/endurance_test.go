// Package endurance runs the built program under a steady mixed load, checks every answer, and judges whether what the
// process holds levels off. By default it runs for seconds, which proves the load and the answers but shows no trend.
package endurance

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/client"
)

var minutes = flag.Int("minutes", 0, "how long to run; from 30 on, trends are judged")

const (
	memoryBytes      = 1 << 30
	minJudgedMinutes = 30
	patience         = 5 * time.Minute // for one operation
)

func TestEndurance(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	steps, step, pace := *minutes, time.Minute, pace{slowest: time.Hour, kept: 5 * time.Minute, publishAge: 10 * time.Second}
	if steps == 0 {
		steps, step = 3, time.Second
		pace.slowest, pace.kept, pace.publishAge = 700*time.Millisecond, time.Second, 200*time.Millisecond
	}
	s := start(t, pace.publishAge)
	load := newLoad(t, s, pace)

	var workers sync.WaitGroup
	var times timings
	running, stop := context.WithCancel(t.Context())
	defer workers.Wait()
	defer stop()
	for _, a := range load.activities() {
		workers.Go(func() { repeat(running, t, a, min(a.every, pace.slowest), &times) })
	}
	var samples []sample
	for began := time.Now(); len(samples) < steps; {
		time.Sleep(time.Until(began.Add(time.Duration(len(samples)+1) * step)))
		samples = append(samples, s.sample(t, times.take()))
		t.Logf("%3d  %s", len(samples), samples[len(samples)-1])
	}
	stop()
	workers.Wait()
	check(t, load.checkAll(t.Context()))

	if *minutes >= minJudgedMinutes {
		for _, finding := range judge(samples) {
			t.Log(finding)
			if !finding.holds() {
				t.Fail()
			}
		}
		load.wantBackgroundWork(t)
	}
	check(t, s.process.Process.Signal(syscall.SIGTERM))
	check(t, s.process.Wait())
}

// repeat runs an activity at least once. It lets the last run finish, so that every failure is the server's.
func repeat(running context.Context, t *testing.T, a activity, every time.Duration, times *timings) {
	const maxFailures = 20
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for failures := 0; failures < maxFailures; {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		began := time.Now()
		if err := a.run(ctx); err != nil {
			t.Errorf("%s: %v", a.name, err)
			failures++
		}
		cancel()
		if a.timed {
			times.add(a.name, time.Since(began))
		}
		select {
		case <-ticker.C:
		case <-running.Done():
			return
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// server is the running program.
type server struct {
	*client.Client
	process          *exec.Cmd
	dataDir, logFile string
	processorSpent   time.Duration // up to the last sample
}

// start runs the program that OGHAM_BINARY names, or else builds it.
func start(t *testing.T, publishAge time.Duration) *server {
	folder := t.TempDir()
	binary := os.Getenv("OGHAM_BINARY")
	if binary == "" {
		binary = filepath.Join(folder, "ogham")
		if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../../cmd/ogham").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	s := &server{dataDir: filepath.Join(folder, "data"), logFile: filepath.Join(t.ArtifactDir(), "server.log")}
	log, err := os.Create(s.logFile)
	check(t, err)
	defer log.Close()
	s.process = exec.CommandContext(t.Context(), binary, "serve", "--listen", "127.0.0.1:0", "--data", s.dataDir, "--pprof",
		"--memory", fmt.Sprint(memoryBytes>>20, "MiB"), "--publish-age", publishAge.String())
	s.process.Env, s.process.Stderr = []string{}, log
	out, err := s.process.StdoutPipe()
	check(t, err)
	check(t, s.process.Start())
	t.Cleanup(func() { _ = s.process.Wait() })
	line, _ := bufio.NewReader(out).ReadString('\n')
	s.Client, err = client.New(regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(line), "")
	if err != nil {
		t.Fatalf("the server did not start: %q", line)
	}
	t.Logf("process %d listens on %s, and logs to %s", s.process.Process.Pid, s.Address(), s.logFile)
	return s
}
