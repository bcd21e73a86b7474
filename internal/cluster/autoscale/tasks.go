package autoscale

import (
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/ingest/spec"
)

const (
	// taskTarget is how near to their known speed tasks may be brought by scaling in.
	taskTarget = 0.7
	// speedMemory is how long that speed is believed. It may have been measured while the servers had other work.
	speedMemory = 12 * time.Hour
)

// Sample is a stream at one moment.
type Sample struct {
	Age  time.Duration // since sampling began
	Lag  int64         // see Aggregate
	Read int64         // the sum of the offsets reached
}

// Aggregate gives the lag of a stream from those of its partitions, of which it has at least one.
func Aggregate(policy *spec.AutoScaler, lags []int64) (lag int64) {
	if policy.Aggregate == "MAX" {
		return slices.Max(lags)
	}
	for _, more := range lags {
		lag += more
	}
	if policy.Aggregate == "AVERAGE" {
		lag /= int64(len(lags))
	}
	return lag
}

// Tasks is the decision for one supervisor. It begins with only a Count.
type Tasks struct {
	Count int

	samples         []Sample      // of the last range, since the last change
	judged, changed time.Duration // ages; zero for never
	// speed is the records a second that one task read when last behind, at the age speedSeen.
	speed     float64
	speedSeen time.Duration
}

// Next returns the decision after one more sample. It follows Druid's rule, which by itself takes tasks away until
// lag builds up, and then adds them until it has gone. So it also keeps the tasks that the stream's rate is known
// to need, and adds none for lag that those at work are about to clear.
func (t Tasks) Next(policy *spec.AutoScaler, sample Sample, partitions int) Tasks {
	t.samples = latest(t.samples, sample, int(policy.Range/policy.Interval)+1)
	if sample.Age < policy.Range || t.judged > 0 && sample.Age-t.judged < policy.Period {
		return t
	}
	t.judged = sample.Age
	isHigh := func(s Sample) bool { return s.Lag >= policy.Out.Threshold }
	isLow := func(s Sample) bool { return s.Lag <= policy.In.Threshold }
	rested := func(s spec.Scaling) bool { return t.changed == 0 || sample.Age-t.changed >= s.Delay }
	working := min(t.Count, partitions)
	if rate := t.rate(isHigh); rate > 0 {
		t.speed, t.speedSeen = rate/float64(working), sample.Age
	}
	next := t.Count
	switch fewer := policy.Bound(working - policy.In.Step); {
	case t.share(isHigh) >= policy.Out.Fraction:
		if clearing := sample.Lag < t.samples[0].Lag/2; !clearing && rested(policy.Out) {
			next = max(policy.Bound(min(working+policy.Out.Step, partitions)), t.Count)
		}
	case t.share(isLow) >= policy.In.Fraction && rested(policy.In):
		if t.speed == 0 || sample.Age-t.speedSeen > speedMemory || t.rate(func(Sample) bool { return true }) <= t.speed*taskTarget*float64(fewer) {
			next = fewer
		}
	}
	if next != t.Count {
		t.Count, t.changed, t.samples = next, sample.Age, nil
	}
	return t
}

func (t Tasks) share(counts func(Sample) bool) float64 {
	count := 0
	for _, s := range t.samples {
		if counts(s) {
			count++
		}
	}
	return float64(count) / float64(len(t.samples))
}

// rate returns the records read in a second, between neighbouring samples that both count.
func (t Tasks) rate(counts func(Sample) bool) float64 {
	var (
		records int64
		span    time.Duration
	)
	for i, after := range t.samples[1:] {
		if before := t.samples[i]; counts(before) && counts(after) && after.Read >= before.Read {
			records, span = records+after.Read-before.Read, span+after.Age-before.Age
		}
	}
	return float64(records) / max(span, 1).Seconds()
}
