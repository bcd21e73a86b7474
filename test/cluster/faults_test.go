//go:build unix

package cluster

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/local"
)

// outage is how long a service stays away: longer than a ZooKeeper session.
const outage = 8 * time.Second

// A fault breaks something and mends it. It returns the brokers whose queries may have failed meanwhile.
type fault struct {
	name   string
	strike func(*traffic) (excused []*local.Process)
}

func (c *cluster) seeded() *rand.Rand {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("OGHAM_TEST_SEED"), "1"), 10, 64)
	c.check(err)
	c.Logf("OGHAM_TEST_SEED=%d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

// chooseFaults returns every fault in a full run, and one of each kind in a quick one.
func (c *cluster) chooseFaults() (faults []fault) {
	random := c.seeded()
	some := func(roles ...discovery.Role) []discovery.Role {
		if isFull() {
			return discovery.Roles
		}
		return roles[random.IntN(len(roles)):][:1]
	}
	for _, role := range some(discovery.MiddleManager) {
		faults = append(faults, kill(role, random.IntN(2)))
	}
	for _, role := range some(discovery.Overlord) {
		faults = append(faults, pause(role, random.IntN(2)))
	}
	for _, role := range some(discovery.Roles...) {
		faults = append(faults, upgrade(role))
	}
	faults = append(faults, away("stop", "zookeeper"), away("stop", "postgres"), away("stop", "s3"),
		fault{"wipe the historicals", wipeHistoricals}, fault{"kill all masters", killMasters})
	if isFull() {
		faults = append(faults, fault{"kill both middle managers", killMiddleManagers}, away("stop", "kafka"),
			away("pause", "zookeeper"), away("pause", "postgres"), away("pause", "s3"),
			away("stop", "postgres", discovery.MiddleManager), away("stop", "zookeeper", discovery.MiddleManager, discovery.Historical))
	}
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults
}

// victim is a role's leader if it has one, and otherwise its nth process.
func (t *traffic) victim(role discovery.Role, n int) *local.Process {
	if role == discovery.Overlord || role == discovery.Coordinator {
		return t.leader(role)
	}
	return t.Of(role)[n]
}

// awaitLoss waits until the others have given a process up, and ingestion goes on without it. It returns a live broker.
func (t *traffic) awaitLoss(lost *local.Process) *local.Process {
	broker := t.brokers[slices.IndexFunc(t.brokers, func(p *local.Process) bool { return p != lost })]
	t.awaitMembers(broker, len(t.Processes)-1)
	t.awaitIngestion()
	return broker
}

func kill(role discovery.Role, n int) fault {
	return fault{fmt.Sprint("kill ", role), func(t *traffic) []*local.Process {
		victim := t.victim(role, n)
		victim.Kill()
		t.awaitLoss(victim)
		t.forget(victim)
		t.start(victim)
		return []*local.Process{victim}
	}}
}

func pause(role discovery.Role, n int) fault {
	return fault{fmt.Sprint("pause ", role), func(t *traffic) []*local.Process {
		victim := t.victim(role, n)
		defer t.doubt(victim)()
		t.check(victim.Pause())
		var waiting sync.WaitGroup
		defer waiting.Wait()
		if role == discovery.Overlord { // it wakes to work that only a leader may do, and may refuse it or pass it on
			waiting.Go(func() { _, _, _ = t.call(victim, "POST /druid/indexer/v1/task", smallTask) })
		}
		broker := t.awaitLoss(victim)
		t.check(t.expect(broker, "POST /druid/indexer/v1/task", smallTask, 200, "task"))
		t.check(victim.Resume())
		return []*local.Process{victim}
	}}
}

const smallTask = `{"type": "index_parallel", "spec": {
	"dataSchema": {"dataSource": "loaded", "timestampSpec": {"column": "t"}, "dimensionsSpec": {"dimensions": ["k"]}},
	"ioConfig": {"inputSource": {"type": "inline", "data": "{\"t\": \"2024-01-01\", \"k\": \"a\"}\n{\"t\": \"2024-01-02\", \"k\": \"b\"}"}, "inputFormat": {"type": "json"}}}}`

// upgrade restarts a role's processes one after the other, as the role's own program.
func upgrade(role discovery.Role) fault {
	return fault{fmt.Sprint("upgrade ", role), func(t *traffic) []*local.Process {
		for _, p := range t.Of(role) {
			p.Command = []string{program(string(role))}
			t.check(p.Stop())
			t.forget(p)
			t.start(p)
			t.awaitIngestion()
		}
		return t.Of(role)
	}}
}

// away takes a service away, with its connections closed by "stop" or left open by "pause".
func away(verb, service string, alsoKill ...discovery.Role) fault {
	name := verb + " " + service
	for _, role := range alsoKill {
		name += " and kill " + string(role)
	}
	return fault{name, func(t *traffic) []*local.Process {
		defer t.start(t.Processes...)
		t.service(verb, service)
		defer t.service(map[string]string{"stop": "start", "pause": "resume"}[verb], service)
		for _, role := range alsoKill {
			t.Of(role)[0].Kill()
		}
		time.Sleep(outage)
		switch service {
		case "kafka": // nothing can be written, and acknowledged pushes cannot be vouched for
			return t.brokers
		case "postgres": // keys cannot be checked, so pushes are refused
			t.awaitIngestion(pushed)
		default:
			t.awaitIngestion()
		}
		return nil
	}}
}

func wipeHistoricals(t *traffic) []*local.Process {
	for _, p := range t.Of(discovery.Historical) {
		p.Kill()
		t.check(os.RemoveAll(p.Dir))
	}
	t.start(t.Of(discovery.Historical)...)
	return nil
}

func killMasters(t *traffic) []*local.Process {
	masters := slices.Concat(t.Of(discovery.Overlord), t.Of(discovery.Coordinator))
	for _, p := range masters {
		p.Kill()
	}
	t.awaitMembers(t.front(), len(t.Processes)-len(masters))
	t.awaitIngestion()
	t.start(masters...)
	return nil
}

func killMiddleManagers(t *traffic) []*local.Process {
	for _, p := range t.Of(discovery.MiddleManager) {
		p.Kill()
	}
	t.start(t.Of(discovery.MiddleManager)...)
	return nil
}
