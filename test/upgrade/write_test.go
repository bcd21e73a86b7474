package upgrade

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	write   = flag.String("write", "", "write the folder testdata/NAME.zip")
	program = flag.String("program", "", "write it with this build of an earlier release, leaving out what that refuses")
)

func TestWrite(t *testing.T) {
	if *write == "" {
		t.Skip("-write names no folder")
	}
	dir, kafka := t.TempDir(), startKafka(t)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer hook.Close()
	written := manifest{Addresses: []string{kafka, hook.Listener.Addr().String()}}
	addresses := strings.NewReplacer("KAFKA", kafka, "HOOK", written.Addresses[1])
	s, kill := startProgram(t, dir)
	run := func(r request) (reply any, ok bool) {
		reply, err := s.call(request{r.Line, addresses.Replace(r.Body)})
		if err != nil && *program == "" {
			t.Error(err)
		} else if err != nil {
			t.Log("left out: ", err)
		}
		return reply, err == nil
	}
	for _, r := range script {
		run(r)
		s.awaitTasks()
	}
	if *program == "" {
		await(t, func() error { return checkComplete(t, dir) })
	}
	for _, r := range lastScript {
		run(r)
	}
	for _, r := range questions {
		if reply, ok := run(r); ok {
			written.Answers = append(written.Answers, answer{r, withoutPassing(reply)})
		}
	}
	if kill(); t.Failed() {
		return
	}

	must(t, os.WriteFile(filepath.Join(dir, manifestFile), mustGet(json.MarshalIndent(written, "", " "))(t), 0o600))
	for _, scratch := range []string{"LOCK", "spill", "catalog.db-shm"} {
		must(t, os.RemoveAll(filepath.Join(dir, scratch)))
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	must(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), os.WriteFile(filepath.Join("testdata", *write+".zip"), packed.Bytes(), 0o644)))
}

// startKafka returns the address of two topics, some of whose events wait for a match.
func startKafka(t *testing.T) string {
	cluster := mustGet(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "asks", "bids")))(t)
	t.Cleanup(cluster.Close)
	producer := mustGet(kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...)))(t)
	defer producer.Close()
	for topic, lines := range map[string]string{"asks": numbered(0, 100), "bids": numbered(98, 4)} {
		for line := range strings.Lines(lines) {
			must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(line)}).FirstErr())
		}
	}
	return cluster.ListenAddrs()[0]
}

func startProgram(t *testing.T, dir string) (s session, kill func()) {
	path := *program
	if path == "" {
		path = filepath.Join(t.TempDir(), "ogham")
		if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", path, "../../cmd/ogham").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	free := mustGet(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	must(t, free.Close())
	process := exec.CommandContext(t.Context(), path, "serve", "--data", dir, "--listen", free.Addr().String(), "--admin-token", adminToken)
	process.Env = []string{} // or it would take settings from there
	must(t, process.Start())
	s = session{t, "http://" + free.Addr().String()}
	await(t, func() error { _, err := s.call(sql("SELECT 1")); return err })
	return s, func() {
		must(t, process.Process.Kill())
		_ = process.Wait() // it says that it was killed
	}
}

func (s session) awaitTasks() {
	await(s.T, func() error {
		reply, err := s.call(sql("SELECT task_id, error_msg FROM sys.tasks WHERE status <> 'SUCCESS'"))
		if rows, _ := reply.([]any); len(rows) > 2 { // the headers
			return fmt.Errorf("these tasks have not succeeded: %v", rows[2:])
		}
		return err
	})
}

func await(t *testing.T, attempt func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if err := attempt(); err == nil || t.Failed() || time.Now().After(deadline) {
			must(t, err)
			return
		}
	}
}

func withoutPassing(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			if withoutPassing(field); slices.Contains(passing, key) {
				delete(value, key)
			}
		}
	case []any:
		for _, element := range value {
			withoutPassing(element)
		}
	}
	return value
}
