// Package crash takes a server through a workload, and cuts the power at, or fails, each write, sync, rename,
// removal and catalog transaction in turn. It also damages each kind of file.
//
// By default it tries a seeded sample of the faults. With -every it tries them all.
package crash

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/durable/durabletest"
)

var (
	every = flag.Bool("every", false, "try every fault, and not a sample")
	seed  = flag.Uint64("seed", 1, "decides the sample, and how writes are torn")
	only  = flag.String("action", "", "try only the faults in the action of this name")
)

const (
	sampleSize = 24
	// parallelTrials is high because trials mostly wait for a server to try again.
	parallelTrials = 12
)

// trial is one fault, and the check of what follows it.
type trial struct {
	action int
	name   string
	run    func(context.Context) error
}

func (t trial) String() string { return fmt.Sprintf("in %q, %s", workload[t.action].name, t.name) }

func runTrials(t *testing.T, trials []trial, sample int) {
	all := len(trials)
	trials = slices.DeleteFunc(trials, func(t trial) bool { return *only != "" && workload[t.action].name != *only })
	if !*every {
		rand.New(rand.NewPCG(*seed, 0)).Shuffle(len(trials), func(i, j int) { trials[i], trials[j] = trials[j], trials[i] })
		trials = trials[:min(len(trials), sample)]
	}
	var running errgroup.Group
	running.SetLimit(parallelTrials)
	for _, trial := range trials {
		running.Go(func() error {
			if err := trial.run(t.Context()); err != nil {
				t.Errorf("%v (seed %d): %v", trial, *seed, err)
			}
			return nil
		})
	}
	_ = running.Wait() // none fails
	t.Logf("tried %d of %d faults", len(trials), all)
}

// recording is one run of the workload without a fault.
type recording struct {
	starts []image  // what a kill would leave before each action, and after the last
	steps  [][]step // of each action
	cuts   []trial
}

// record runs the first actions on a disk that silently skips some steps, if a bug is to be planted.
func record(t *testing.T, actions int, skips func(step) bool) (r recording) {
	seen, torn := map[[sha256.Size]byte]int{}, tornPowerCut(rand.New(rand.NewPCG(*seed, 1)))
	err := withNode(t.Context(), nil, func(n *node) error {
		cut := func(action int, when string, acknowledged bool) {
			for _, o := range []outage{powerCut, killed, torn} {
				left := n.disk.imageAfter(o)
				if digest := left.digest(); acknowledged && o.tear == nil || seen[digest] != action+1 {
					seen[digest] = action + 1
					r.cuts = append(r.cuts, trial{action, o.name + " " + when, func(ctx context.Context) error { return recovers(ctx, left, action, acknowledged) }})
				}
			}
		}
		r.starts, r.steps = []image{nil}, make([][]step, actions)
		for i, a := range workload[:actions] {
			n.disk.setJudge(func(s step) verdict {
				r.steps[i] = append(r.steps[i], s)
				cut(i, fmt.Sprintf("before step %d, %v", len(r.steps[i]), s), false)
				return verdict{skipped: skips != nil && skips(s)}
			})
			if err := a.do(n); err != nil {
				return fmt.Errorf("%s: %w", a.name, err)
			}
			n.disk.mu.Lock()
			cut(i, "just after the answer", true)
			n.disk.mu.Unlock()
			if err := n.holds(stateBefore(i + 1)); err != nil {
				return fmt.Errorf("after %s: %w", a.name, err)
			}
			r.starts = append(r.starts, n.disk.suffer(killed))
		}
		n.disk.setJudge(nil)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (n *node) holds(want string) error {
	got, err := n.read()
	if err == nil && got != want {
		return fmt.Errorf("it holds\n\t%s\nand should hold\n\t%s", got, want)
	}
	return err
}

// recovers starts a server on what an outage left, in the middle of an action or just after it.
func recovers(ctx context.Context, left image, action int, acknowledged bool) error {
	return withNode(ctx, left, func(n *node) error {
		if err := n.conclude(action, acknowledged); err != nil {
			return err
		}
		found, err := n.verify()
		if err != nil || len(found.all) > 0 {
			return errors.Join(err, fmt.Errorf("verifying found %v", found.all))
		}
		if workload[action].name != purging {
			return nil
		}
		for path, file := range n.disk.suffer(powerCut) {
			if bytes.Contains(file.Data, []byte(secret)) {
				return fmt.Errorf("%s keeps a purged value", path)
			}
		}
		return nil
	})
}

// conclude checks that an action has happened whole or, unless it was acknowledged, not at all. It then does what
// a client without an answer would, after which the action must have happened exactly once.
func (n *node) conclude(action int, acknowledged bool) error {
	a, before, after := workload[action], stateBefore(action), stateBefore(action+1)
	if err := n.start(); err != nil {
		return err
	}
	if err := n.awaitTasks(); err != nil {
		return err
	}
	if acknowledged {
		return n.holds(after)
	}
	got, err := n.read()
	if err != nil {
		return err
	} else if got != before && got != after {
		return fmt.Errorf("it holds\n\t%s\nwhich is neither\n\t%s\nnor\n\t%s", got, before, after)
	}
	if got == before || a.idempotent || a.name == purging {
		if err := a.do(n); err != nil {
			return fmt.Errorf("when sent again: %w", err)
		}
	}
	return n.holds(after)
}

func TestPowerCuts(t *testing.T) {
	t.Parallel()
	r := record(t, len(workload), nil)
	t.Logf("%d actions take %d steps", len(workload), len(slices.Concat(r.steps...)))
	runTrials(t, r.cuts, sampleSize)
}

// failure is a way for a step to go wrong.
type failure struct {
	name string
	hits []durabletest.Op
	verdict
	lasts time.Duration // for all later steps that it can hit
}

var failures = []failure{
	{name: "an I/O error", verdict: verdict{true, syscall.EIO}, hits: []durabletest.Op{
		durabletest.Open, durabletest.Write, durabletest.Truncate, durabletest.Sync, durabletest.Rename, durabletest.Remove, durabletest.SyncDir, commit,
	}},
	{name: "a lost reply", verdict: verdict{false, syscall.ECONNRESET}, hits: []durabletest.Op{durabletest.Rename, durabletest.Remove, commit}},
	{name: "a full disk", verdict: verdict{true, syscall.ENOSPC}, hits: []durabletest.Op{durabletest.Write, commit}, lasts: 100 * time.Millisecond},
}

// judge fails the first step that it can, from a number on.
func (f failure) judge(from int, struck *atomic.Bool) func(step) verdict {
	var until time.Time
	return func(s step) verdict {
		if from--; from >= 0 || !slices.Contains(f.hits, s.op) || struck.Load() && time.Now().After(until) {
			return verdict{}
		}
		if !struck.Swap(true) {
			until = time.Now().Add(f.lasts)
		}
		return f.verdict
	}
}

// trialsOf returns one trial for each failure of each step.
func trialsOf(action int, steps []step, run func(ctx context.Context, f failure, number int) error) (trials []trial) {
	for number, s := range steps {
		for _, f := range failures {
			if slices.Contains(f.hits, s.op) {
				trials = append(trials, trial{action, fmt.Sprintf("%s at step %d, %v", f.name, number+1, s), func(ctx context.Context) error { return run(ctx, f, number) }})
			}
		}
	}
	return trials
}

func TestFailingSteps(t *testing.T) {
	t.Parallel()
	r := record(t, len(workload), nil)
	var trials []trial
	var hit atomic.Int64
	for action, steps := range r.steps {
		trials = append(trials, trialsOf(action, steps, func(ctx context.Context, f failure, number int) error {
			return withNode(ctx, r.starts[action], func(n *node) error { return n.survives(action, f, number, &hit) })
		})...)
	}
	runTrials(t, trials, parallelTrials)
	t.Logf("%d of them struck; the order of steps can vary", hit.Load())
	if hit.Load() == 0 {
		t.Error("no fault struck")
	}
}

// survives fails a step of an action. The server must carry on, and then keep it all through a power cut.
func (n *node) survives(action int, f failure, number int, hit *atomic.Int64) error {
	if action > 0 {
		if err := n.conclude(action-1, true); err != nil {
			return err
		}
	}
	var struck atomic.Bool
	n.disk.setJudge(f.judge(number, &struck))
	answer := workload[action].do(n)
	time.Sleep(f.lasts)
	if n.disk.setJudge(nil); struck.Load() {
		hit.Add(1)
	}
	if refusal, refused := errors.AsType[*client.Refusal](answer); refused && refusal.Status < http.StatusInternalServerError {
		return fmt.Errorf("the client was blamed, with status %d: %w", refusal.Status, answer)
	}
	var err error
	_ = eventually(func() error { // its outcome is err
		if err = n.conclude(action, answer == nil); err != nil && strings.Contains(err.Error(), "until a restart") {
			_ = n.stop() // it says that the log has failed
			return err
		}
		if refusal, refused := errors.AsType[*client.Refusal](err); refused && refusal.Status == http.StatusServiceUnavailable {
			return err
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("after the answer %q: %w", fmt.Sprint(answer), err)
	}
	return recovers(n.ctx, n.disk.suffer(powerCut), action, true)
}

func TestPlantedBugsAreCaught(t *testing.T) {
	t.Parallel()
	for _, bug := range []struct{ skipped, shownBy string }{
		{"sync of log", "push"},
		{"syncdir in logs", "first push"},
		{"sync of segment", "publish"},
		{"syncdir in segments", "publish"},
		{"sync of deletions", "delete"},
		{"remove of log", purging},
	} {
		action := actionNamed(bug.shownBy)
		r := record(t, action+1, func(s step) bool { return s.String() == bug.skipped })
		last := r.cuts[slices.IndexFunc(r.cuts, func(cut trial) bool { return cut.action == action && strings.HasSuffix(cut.name, "answer") })]
		if err := last.run(t.Context()); err == nil {
			t.Errorf("skipping each %s went unnoticed", bug.skipped)
		} else {
			t.Logf("skipping each %s: %v", bug.skipped, err)
		}
	}
}
