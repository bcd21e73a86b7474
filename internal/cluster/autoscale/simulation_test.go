package autoscale

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/ingest/spec"
)

const (
	day  = 24 * time.Hour
	days = 3
)

// traffic swings from 1 at midnight to 10 at noon. Its noise is a drift of 5% over minutes, and 15% from step to step.
type traffic struct {
	random *rand.Rand
	drift  float64
}

func (t *traffic) at(now time.Duration) float64 {
	const persistence = 0.95
	t.drift = t.drift*persistence + t.random.NormFloat64()*0.05*math.Sqrt(1-persistence*persistence)
	return (5.5 - 4.5*math.Cos(2*math.Pi*float64(now)/float64(day))) * max(1+t.drift+0.15*t.random.NormFloat64(), 0)
}

// course follows a count, and notes when it turns round.
type course struct {
	count, direction, least, most, turns int
	changed, quickestTurn                time.Duration
}

func (c *course) note(now time.Duration, count int) {
	if direction := min(max(count-c.count, -1), 1); direction != 0 {
		if direction == -c.direction {
			c.turns, c.quickestTurn = c.turns+1, min(c.quickestTurn, now-c.changed)
		}
		c.count, c.direction, c.changed = count, direction, now
	}
	c.least, c.most = min(c.least, count), max(c.most, count)
}

func newCourse(count int) *course {
	return &course{count: count, least: count, most: count, quickestTurn: day}
}

func TestReplicasFollowATenfoldSwing(t *testing.T) {
	const startup = 3 * time.Minute
	for _, nightly := range []float64{0.5, 3, 30} { // servers' worth of work
		for seed := range uint64(3) {
			load, running := traffic{random: rand.New(rand.NewPCG(seed, 1))}, int(math.Ceil(nightly/processorTarget))
			var (
				decision                     Replicas
				starting                     []time.Duration
				backlog, longestWait         float64 // in periods of one server, and of all
				done, paidFor, previousDelay float64
			)
			wanted := newCourse(running)
			for now := time.Duration(0); now < days*day; now += Period {
				for ; len(starting) > 0 && starting[0] <= now; starting = starting[1:] {
					running++
				}
				backlog += nightly * load.at(now)
				work := min(backlog, float64(running))
				backlog, done, paidFor = backlog-work, done+work, paidFor+float64(running+len(starting))
				delay := backlog / float64(running) * Period.Seconds()
				each := Load{Processor: work / float64(running), Behind: delay > max(previousDelay, tolerableLag.Seconds())}
				decision, previousDelay, longestWait = decision.Next(NeedOf(slices.Repeat([]Load{each}, running), 0), running), delay, max(longestWait, delay)
				wanted.note(now, decision.Wanted)
				for running+len(starting) < decision.Wanted {
					starting = append(starting, now+startup)
				}
				running = min(running, decision.Wanted)
				starting = starting[:decision.Wanted-running]
			}
			report := fmt.Sprintf("%d to %d servers, %d turns, the quickest after %v; %.0f%% busy; work waited %.0f s at most",
				wanted.least, wanted.most, wanted.turns, wanted.quickestTurn, 100*done/paidFor, longestWait)
			// The swing itself turns twice a day.
			if t.Log(report); wanted.turns > 4*days || wanted.quickestTurn < 15*time.Minute || done/paidFor < 0.45 || longestWait > 15 || wanted.most < 7*wanted.least {
				t.Errorf("load %v, seed %d: %s", nightly, seed, report)
			}
		}
	}
}

func policyOf(t *testing.T, config string) *spec.AutoScaler {
	policy, err := spec.ParseAutoScaler([]byte(`{"dataSchema":{},"ioConfig":{"autoScalerConfig":{"enableTaskAutoScaler":true,` + config + `}}}`))
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func TestTasksFollowATenfoldSwing(t *testing.T) {
	const nightly, speed, partitions = 100_000, 100_000, 32 // records a second: of the stream, and of a task
	policy := policyOf(t, `"taskCountMin":1,"taskCountMax":32`)
	for seed := range uint64(3) {
		load, decision, counts := traffic{random: rand.New(rand.NewPCG(seed, 2))}, Tasks{Count: 2}, newCourse(2)
		var lag, read, longestWait float64
		for now := policy.Interval; now < days*day; now += policy.Interval {
			lag += nightly * load.at(now) * policy.Interval.Seconds()
			if now-counts.changed > policy.Interval { // a change stops the readers for a moment
				records := min(lag, float64(decision.Count)*speed*policy.Interval.Seconds())
				lag, read = lag-records, read+records
			}
			decision = decision.Next(policy, Sample{now, int64(lag), int64(read)}, partitions)
			counts.note(now, decision.Count)
			longestWait = max(longestWait, lag/speed/float64(decision.Count))
		}
		report := fmt.Sprintf("%d to %d tasks, %d turns, the quickest after %v; records waited %.0f s at most",
			counts.least, counts.most, counts.turns, counts.quickestTurn, longestWait)
		if t.Log(report); counts.turns > 6*days || counts.least > 2 || counts.most > 16 || longestWait > 300 {
			t.Errorf("seed %d: %s", seed, report)
		}
	}
}

func TestTasksKeepToTheirConfig(t *testing.T) {
	const quick = `"lagCollectionIntervalMillis":1000,"lagCollectionRangeMillis":2000,"scaleActionPeriodMillis":1000,"scaleOutThreshold":5,"scaleInThreshold":1,`
	for config, c := range map[string]struct{ lags, want []int64 }{
		`"taskCountMin":1,"taskCountMax":4,"minTriggerScaleActionFrequencyMillis":2000`: {[]int64{9, 9, 9, 9, 9, 0, 0, 0, 0, 0}, []int64{1, 3, 3, 4, 4, 4, 4, 3, 3, 2}},
		`"taskCountMin":1,"taskCountMax":9,"scaleOutStep":4,"minScaleUpDelay":"PT1S"`:   {[]int64{9, 9, 9, 9, 0, 0, 0, 0}, []int64{1, 5, 6, 6, 6, 6, 6, 6}},
		`"taskCountMin":1,"taskCountMax":9,"triggerScaleOutFractionThreshold":"1"`:      {[]int64{9, 3, 9, 9, 9}, []int64{1, 1, 1, 1, 3}},
	} {
		policy, decision, got := policyOf(t, quick+config), Tasks{Count: 1}, []int64{}
		for i, lag := range c.lags {
			decision = decision.Next(policy, Sample{Age: time.Duration(i+1) * time.Second, Lag: lag}, 6)
			got = append(got, int64(decision.Count))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", config, got, c.want)
		}
	}
	for name, want := range map[string]int64{"sum": 9, "MAX": 6, "AVERAGE": 3} {
		if got := Aggregate(policyOf(t, `"taskCountMin":1,"taskCountMax":1,"lagAggregate":"`+name+`"`), []int64{1, 6, 2}); got != want {
			t.Errorf("%s: got %d, want %d", name, got, want)
		}
	}
}

func TestTheScarcestResourceDecides(t *testing.T) {
	idle := Reading{AtMillis: 1000, Lag: time.Minute}
	for want, c := range map[string]struct {
		after         Reading
		groups, tasks int
	}{
		"3.0 processor": {after: Reading{AtMillis: 11_000, BusySeconds: 9}},
		"8.0 queries":   {after: Reading{AtMillis: 11_000, Queries: 2}},
		"2.4 cache":     {after: Reading{AtMillis: 11_000, Cache: 0.84}},
		"4.0 lag":       {after: Reading{AtMillis: 11_000, Lag: time.Hour}, groups: 2},
		"0.0 processor": {after: Reading{AtMillis: 11_000, Lag: time.Hour}, groups: 1},
		"5.0 tasks":     {after: Reading{AtMillis: 11_000}, tasks: 5},
		"2.0 processor": {}, // silent servers stay
	} {
		load := loadBetween(idle, c.after, c.groups)
		if need := NeedOf([]Load{load, load}, float64(c.tasks)); fmt.Sprintf("%.1f %s", need.Servers, need.Cause) != want {
			t.Errorf("got %v, want %s", need, want)
		}
	}
}
