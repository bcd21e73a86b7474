//go:build unix

// Package cluster tests two real processes of each role, while they and the services beneath them fail.
// It runs through run.sh and fire.sh, which give it services that it may stop.
package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/local"
	"github.com/ogham-db/ogham/metadata/postgrestest"
)

// patience is far above what anything here needs, so that a busy machine fails no test.
const patience = 90 * time.Second

const servicesScript = "../../deploy/local/services"

type cluster struct {
	*testing.T
	*local.Cluster
	name          string // unlike that of any other run
	catalogURL    string
	token, tenant string // of requests, if any
}

func isFull() bool { return os.Getenv("OGHAM_TEST_FAULTS") == "full" }

func program(name string) string {
	return filepath.Join(os.Getenv("OGHAM_TEST_PROGRAMS"), strings.ToLower(name))
}

func startCluster(t *testing.T, flags ...string) *cluster {
	if os.Getenv("OGHAM_TEST_FAULTS") == "" {
		t.Skip("OGHAM_TEST_FAULTS is not set: use test/cluster/run.sh")
	}
	return startPrepared(t, "", func(*local.Process) {}, flags...)
}

func startPrepared(t *testing.T, token string, prepare func(*local.Process), flags ...string) *cluster {
	c := &cluster{T: t, name: "run-" + strings.ToLower(rand.Text()[:8]), catalogURL: postgrestest.New(t), token: token}
	config := local.Config{
		Program: program("ogham"), Dir: filepath.Join(os.Getenv("SERVICES_DIR"), "runs", c.name), Counts: map[discovery.Role]int{}, Flags: flags,
		CatalogURL: c.catalogURL, ZooKeeper: os.Getenv("OGHAM_TEST_ZOOKEEPER"), Kafka: []string{os.Getenv("OGHAM_TEST_KAFKA")},
		DeepStorage: os.Getenv("OGHAM_TEST_S3") + "&prefix=" + c.name + "/",
		// The name tells PostgreSQL which process writes.
		Prepare: func(p *local.Process) {
			p.Flags = append(p.Flags, "--catalog", c.catalogURL+"&application_name="+p.Name)
			prepare(p)
		},
	}
	for _, role := range discovery.Roles {
		config.Counts[role] = 2
	}
	var err error
	c.Cluster, err = local.Start(t.Context(), config)
	c.check(err)
	t.Logf("the logs are in %s", config.Dir)
	t.Cleanup(func() {
		if err := c.Stop(); err != nil {
			t.Error(err)
		}
	})
	return c
}

func (c *cluster) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// await repeats an attempt until it succeeds.
func (c *cluster) await(attempt func() error) {
	c.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		if err := attempt(); err == nil || time.Now().After(deadline) {
			c.check(err)
			return
		}
	}
}

func (c *cluster) start(processes ...*local.Process) {
	c.Helper()
	var starting errgroup.Group
	for _, p := range processes {
		starting.Go(func() error { return p.Start(c.Context()) })
	}
	c.check(starting.Wait())
}

func (c *cluster) service(verb, name string) {
	c.Helper()
	c.check(execute(servicesScript, verb, name))
}

func execute(command ...string) error {
	if output, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", strings.Join(command, " "), err, output)
	}
	return nil
}

// call sends a request such as "GET /status" to a process.
func (c *cluster) call(to *local.Process, request, body string) (status int, reply string, err error) {
	ctx, cancel := context.WithTimeout(c.Context(), patience)
	defer cancel()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(ctx, method, to.URL()+path, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	if r.Header.Set("Content-Type", "application/json"); strings.HasPrefix(body, "--b\r\n") {
		r.Header.Set("Content-Type", "multipart/form-data; boundary=b")
	}
	if c.token != "" {
		r.Header.Set("Authorization", "Bearer "+c.token)
		r.Header.Set("Ogham-Tenant", c.tenant)
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

// expect is a call that must give a status, and a reply with some text in it.
func (c *cluster) expect(to *local.Process, request, body string, status int, text string) error {
	got, reply, err := c.call(to, request, body)
	if err == nil && (got != status || !strings.Contains(reply, text)) {
		err = fmt.Errorf("%s to %s: want %d and %q, got %d: %s", request, to.Name, status, text, got, reply)
	}
	return err
}

func (c *cluster) front() *local.Process { return c.Of(discovery.Broker)[0] }

// leader waits until a process of a master role says that it leads.
func (c *cluster) leader(role discovery.Role) (leader *local.Process) {
	c.Helper()
	path := map[discovery.Role]string{discovery.Overlord: "indexer", discovery.Coordinator: "coordinator"}[role]
	c.await(func() error {
		i := slices.IndexFunc(c.Of(role), func(p *local.Process) bool {
			return c.expect(p, "GET /druid/"+path+"/v1/isLeader", "", http.StatusOK, "") == nil
		})
		if i < 0 {
			return fmt.Errorf("no %s leads", role)
		}
		leader = c.Of(role)[i]
		return nil
	})
	return leader
}

// awaitMembers waits until a broker lists exactly so many servers.
func (c *cluster) awaitMembers(broker *local.Process, count int) {
	c.Helper()
	const query = `{"query": "SELECT COUNT(*) FROM sys.servers", "resultFormat": "array"}`
	c.await(func() error {
		return c.expect(broker, "POST /druid/v2/sql", query, http.StatusOK, fmt.Sprintf("[[%d]]", count))
	})
}
