package cluster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/local"
)

// A blow is a random fault, which may overlap with others. It breaks something, calls wait, and mends it.
type blow struct {
	kind, target string
	strike       func(wait func()) error
}

// blowKinds says how many of each kind there are in a round, and how one is drawn.
var blowKinds = []struct {
	count int
	name  string
	draw  func(*fire) blow
}{
	{7, "kill", func(f *fire) blow { return f.end(func(p *local.Process) error { p.Kill(); return nil }) }},
	{2, "kill and wipe", func(f *fire) blow {
		return f.end(func(p *local.Process) error { p.Kill(); return os.RemoveAll(p.Dir) })
	}},
	{2, "stop", func(f *fire) blow { return f.end(terminate) }},
	{7, "pause", (*fire).freeze},
	{7, "cut", func(f *fire) blow { a, b := f.anyLink(); return f.sever([]*host{a}, []*host{b}, true) }},
	{7, "cut one way", func(f *fire) blow { a, b := f.anyLink(); return f.sever([]*host{a}, []*host{b}, false) }},
	{3, "isolate", func(f *fire) blow { return f.partition([]*host{f.hosts[f.anyServer().Name]}) }},
	{1, "split", (*fire).split},
	{5, "slow link", (*fire).slow},
	{6, "clock jump", (*fire).jump},
	{1, "crash a service", func(f *fire) blow { return f.takeAway(oneOf(f.random, services...), "crash", "start") }},
	{2, "pause a service", func(f *fire) blow { return f.takeAway(oneOf(f.random, services...), "pause", "resume") }},
}

// drawRound returns each kind's blows, in a random order that begins with one of each.
func (f *fire) drawRound() []blow {
	var first, rest []blow
	for _, kind := range blowKinds {
		for i := range kind.count {
			b := kind.draw(f)
			if b.kind = kind.name; i == 0 {
				first = append(first, b)
			} else {
				rest = append(rest, b)
			}
		}
	}
	for _, blows := range [][]blow{first, rest} {
		f.random.Shuffle(len(blows), func(i, j int) { blows[i], blows[j] = blows[j], blows[i] })
	}
	return append(first, rest...)
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// anyServer favours middle managers, which hold the rows that are easiest to lose.
func (f *fire) anyServer() *local.Process {
	return oneOf(f.random, slices.Concat(f.Processes, f.Of(discovery.MiddleManager))...)
}

// anyLink returns two hosts that talk to each other, in either order.
func (f *fire) anyLink() (a, b *host) {
	server := f.anyServer()
	others := []string{"postgres", "postgres", "zookeeper"}
	switch server.Role {
	case discovery.MiddleManager:
		others = append(others, "kafka", "kafka", "s3", "broker-1", "broker-2", "overlord-1", "overlord-2")
	case discovery.Historical:
		others = append(others, "s3", "s3", "broker-1", "broker-2", "coordinator-1", "coordinator-2")
	case discovery.Broker:
		others = append(others, "middlemanager-1", "middlemanager-2", "overlord-1", "overlord-2")
	default:
		others = append(others, "zookeeper")
	}
	if a, b = f.hosts[server.Name], f.hosts[oneOf(f.random, others...)]; f.random.IntN(2) == 0 {
		return b, a
	}
	return a, b
}

func (f *fire) end(how func(*local.Process) error) blow {
	p := f.anyServer()
	return blow{target: p.Name, strike: func(wait func()) error {
		f.hosts[p.Name].running.Lock()
		defer f.hosts[p.Name].running.Unlock()
		select {
		case <-p.Exited():
			return fmt.Errorf("%s had ended by itself; see %s", p.Name, p.LogPath())
		default:
		}
		err := how(p)
		wait()
		f.forget(p)
		return errors.Join(err, f.revive(p))
	}}
}

func terminate(p *local.Process) error {
	_ = p.Stop() // it says so if it could not publish its rows, which another server then reads again
	return nil
}

// revive starts a process again and again, as a service manager would: it refuses to start while a service is away.
func (f *fire) revive(p *local.Process) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Second) {
		if err := p.Start(f.Context()); err == nil || time.Now().After(deadline) || f.Context().Err() != nil {
			return err
		}
	}
}

func (f *fire) freeze() blow {
	p := f.anyServer()
	return blow{target: p.Name, strike: func(wait func()) error {
		f.hosts[p.Name].running.Lock()
		defer f.hosts[p.Name].running.Unlock()
		defer f.doubt(p)() // its question to the catalog may time out
		err := p.Pause()
		wait()
		return errors.Join(err, p.Resume())
	}}
}

func (f *fire) sever(from, to []*host, bothWays bool) blow {
	var paths []path
	var doubted []*local.Process
	for _, a := range from {
		for _, b := range to {
			if paths = append(paths, path{a, b}); bothWays {
				paths = append(paths, path{b, a})
			}
			for _, broker := range f.brokers {
				if ends := []string{a.name, b.name}; slices.Contains(ends, broker.Name) && slices.Contains(ends, "postgres") {
					doubted = append(doubted, broker)
				}
			}
		}
	}
	return blow{target: fmt.Sprint(namesOf(from), " to ", namesOf(to)), strike: func(wait func()) error {
		defer f.doubt(doubted...)()
		return f.cut(paths, wait)
	}}
}

// lagReplicas cuts each middle manager from Kafka in turn, so that its replicas fall behind those of the other, which
// must be well meanwhile. Random blows overlap too much to bring that about often.
func (f *fire) lagReplicas() {
	const lag = 3 * time.Second // less than the age for publishing, after which a replica knows that it is behind
	for _, p := range f.Of(discovery.MiddleManager) {
		f.check(f.sever([]*host{f.hosts[p.Name]}, []*host{f.hosts["kafka"]}, true).strike(func() { time.Sleep(lag) }))
		time.Sleep(lag)
	}
}

func namesOf(hosts []*host) (names []string) {
	for _, h := range hosts {
		names = append(names, h.name)
	}
	return names
}

// partition cuts some hosts off from all others.
func (f *fire) partition(side []*host) blow {
	var rest []*host
	for _, h := range f.hosts {
		if !slices.Contains(side, h) {
			rest = append(rest, h)
		}
	}
	b := f.sever(side, rest, true)
	b.target = fmt.Sprint(namesOf(side))
	return b
}

// split leaves one of each role, and some services, on each side.
func (f *fire) split() blow {
	var side []*host
	for _, role := range discovery.Roles {
		side = append(side, f.hosts[oneOf(f.random, f.Of(role)...).Name])
	}
	for _, name := range services {
		if f.random.IntN(2) == 0 {
			side = append(side, f.hosts[name])
		}
	}
	return f.partition(side)
}

func (f *fire) slow() blow {
	p, sending, kilobits := f.anyServer(), f.random.IntN(2) == 0, oneOf(f.random, 30, 100, 500)
	return blow{target: fmt.Sprintf("%s at %d kbit/s (sending: %t)", p.Name, kilobits, sending), strike: func(wait func()) error {
		defer f.doubt(p)()
		return f.hosts[p.Name].slow(sending, kilobits, wait)
	}}
}

// jump sets a server's clock forward or back, and then right again. The larger steps pass the time for which
// idempotency keys and removed files are kept.
func (f *fire) jump() blow {
	const day = 24 * time.Hour
	p := f.anyServer()
	by := oneOf(f.random, 3*time.Second, time.Minute, time.Hour, 2*day, 40*day) * oneOf[time.Duration](f.random, -1, 1)
	return blow{target: fmt.Sprint(p.Name, " by ", by), strike: func(wait func()) error {
		f.hosts[p.Name].clock.Lock()
		defer f.hosts[p.Name].clock.Unlock()
		err := setClock(p, by)
		wait()
		return errors.Join(err, setClock(p, 0))
	}}
}

// clockFile has the seconds that testdata/clock adds to a process's clock.
func clockFile(p *local.Process) string { return p.Dir + ".clock" }

func setClock(p *local.Process, ahead time.Duration) error {
	file, err := os.OpenFile(clockFile(p), os.O_WRONLY|os.O_CREATE, 0o600) // it is mapped, so it must not shrink
	if err != nil {
		return err
	}
	return errors.Join(binary.Write(file, binary.NativeEndian, int64(ahead/time.Second)), file.Close())
}

// checkClockMoves makes sure that a jump is one.
func (f *fire) checkClockMoves() {
	f.check(setClock(f.front(), time.Hour))
	reply, err := http.Get(f.front().URL() + "/status/health")
	f.check(errors.Join(err, setClock(f.front(), 0)))
	reply.Body.Close()
	if told, _ := http.ParseTime(reply.Header.Get("Date")); time.Until(told) < time.Hour-patience {
		f.Fatalf("a clock that was set an hour ahead says %v", told)
	}
}

func (f *fire) takeAway(service, verb, undo string) blow {
	h := f.hosts[service]
	return blow{target: service, strike: func(wait func()) error {
		h.running.Lock()
		defer h.running.Unlock()
		switch {
		case service == "postgres":
			defer f.doubt(f.brokers...)()
		case service == "kafka" && verb == "pause":
			f.producing.Lock()
			defer f.producing.Unlock()
		}
		err := h.service(verb)
		wait()
		return errors.Join(err, h.service(undo))
	}}
}
