//go:build unix

package cluster

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/local"
)

func TestNoFaultChangesAnAnswer(t *testing.T) {
	c := startCluster(t, "--publish-age", "2s")
	catalog := c.watchCatalog()
	load := c.startTraffic()
	load.readers.Go(func() { catalog.followCommits(load.ledger, streamed) })
	only := regexp.MustCompile(os.Getenv("OGHAM_TEST_ONLY"))
	load.undergo(fault{"start", func(*traffic) []*local.Process { return nil }})
	for _, f := range c.chooseFaults() {
		if only.MatchString(f.name) {
			load.undergo(f)
		}
	}

	load.stopWriting()
	load.writers.Wait()
	load.undergo(fault{"finish", askAll})
	catalog.checkDeposedLeaders()
	catalog.awaitCompaction()
}

// askAll wants every event that was sent, from each broker, with and without caches.
func askAll(t *traffic) []*local.Process {
	t.awaitCommits()
	for broker := range t.brokers {
		for _, table := range t.tables {
			t.check(t.ask(broker, table, true))
			t.check(t.ask(broker, table, false))
		}
	}
	return nil
}

// undergo strikes, waits until all is well again, and reports what clients saw meanwhile.
func (t *traffic) undergo(f fault) {
	began := time.Now()
	t.Logf("%s %s", clock(), f.name)
	defer func() { t.report(nil) }() // has findings only if the test is ending early
	if strings.Contains(f.name, "postgres") {
		defer t.doubt(t.brokers...)()
	}
	excused := f.strike(t)
	for _, broker := range t.brokers {
		t.awaitMembers(broker, len(t.Processes))
	}
	t.awaitCommits()
	t.awaitIngestion()
	found := t.report(excused)
	const precision = 100 * time.Millisecond
	t.Logf("  took %v, with %d answers; the stream stood still for at most %v, and pushes for %v",
		time.Since(began).Round(precision), found.answers, found.stalls[streamed].Round(precision), found.stalls[pushed].Round(precision))
}

func (t *traffic) report(excused []*local.Process) findings {
	found := t.takeFindings()
	if n := len(found.wrong); n > 0 {
		t.Errorf("  %d WRONG ANSWERS, from:\n%s\nto:\n%s", n, found.wrong[0], found.wrong[n-1])
	}
	for broker, failures := range found.failures {
		if slices.Contains(excused, broker) {
			t.Logf("  %d queries failed on %s, as they may, the first %v", len(failures), broker.Name, failures[0])
		} else {
			t.Errorf("  %d QUERIES FAILED on %s, the first %v", len(failures), broker.Name, failures[0])
		}
	}
	return found
}

// awaitIngestion waits until answers have events of every lane that are not yet written.
func (t *traffic) awaitIngestion(exceptTables ...string) {
	t.Helper()
	t.awaitLanes("shown", func(p progress) int64 { return p.seen }, exceptTables...)
}

// awaitCommits waits until such events are committed or acknowledged.
func (t *traffic) awaitCommits() {
	t.Helper()
	t.awaitLanes("committed", func(p progress) int64 { return max(p.owed, p.committed) })
}

func (t *traffic) awaitLanes(state string, reached func(progress) int64, exceptTables ...string) {
	t.Helper()
	before, beyond := t.snapshot(), int64(1)
	if t.writing.Err() != nil {
		beyond = 0
	}
	t.await(func() error {
		for which, p := range t.snapshot() {
			if wanted := before[which].sent() + beyond; reached(p) < wanted && !slices.Contains(exceptTables, which.table) {
				return fmt.Errorf("STUCK: step %d of %v is not %s: %d are (last refusal: %v)", wanted, which, state, reached(p), p.lastRefusal) //nolint:errorlint // may be nil
			}
		}
		return nil
	})
}

// TestConformance holds the cluster to the floors of one process. The script skips if the suites are absent.
func TestConformance(t *testing.T) {
	arguments := []string{startCluster(t).URL()}
	if !isFull() {
		floors, err := os.ReadFile("../conformance/floors.tsv")
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`(?m)^recorded\t(\S+)`).FindAllSubmatch(floors, -1) {
			arguments = append(arguments, string(match[1]))
		}
	}
	output, err := exec.CommandContext(t.Context(), "../conformance/run.sh", arguments...).CombinedOutput()
	t.Logf("%s", output)
	if bytes.HasPrefix(output, []byte("SKIPPED")) {
		t.SkipNow()
	}
	if err != nil {
		t.Error(err)
	}
}
