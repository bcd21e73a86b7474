package endurance

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"
)

// Two sizes grow by design for longer than any run, so their rates are bounded instead.
const (
	// The monitoring tables keep three days of rows, and the files that compacting them replaces stay for seven.
	maxDiskMBPerMinute = 0.5
	// Finished tasks and commits stay for seven days, idempotency keys for one.
	maxCatalogMBPerMinute = 0.1
)

type finding struct {
	what               string
	early, late, limit float64
}

func (f finding) holds() bool { return f.late <= f.limit }

func (f finding) String() string {
	verdict := "ok"
	if !f.holds() {
		verdict = "GROWS"
	}
	return fmt.Sprintf("%-5s %-34s early %8.2f  late %8.2f  limit %8.2f", verdict, f.what, f.early, f.late, f.limit)
}

// judge compares the last third of a run with the third that follows its first sixth, in which the tables fill.
func judge(samples []sample) []finding {
	n := len(samples)
	early, late, minutesApart := samples[n/6:n/2], samples[n-n/3:], float64(n/2)
	grows := func(what string, of func(sample) float64, factor, slack float64) finding {
		return finding{what, mean(early, of), mean(late, of), mean(early, of)*factor + slack}
	}
	// A sample includes whatever work is under way. A leak raises the floor beneath that.
	rises := func(what string, of func(sample) float64, factor, slack float64) finding {
		return finding{what, floor(early, of), floor(late, of), floor(early, of)*factor + slack}
	}
	findings := []finding{
		{"peak resident MB", early[len(early)-1].peakMB, samples[n-1].peakMB, memoryBytes / megabyte},
		grows("resident MB", func(s sample) float64 { return s.residentMB }, 1.15, 16),
		rises("live heap MB", func(s sample) float64 { return s.heapMB }, 1.1, 4),
		rises("goroutines", func(s sample) float64 { return s.goroutines }, 1, 10),
		rises("open files", func(s sample) float64 { return s.files }, 1, 8),
		rises("mappings", func(s sample) float64 { return s.mappings }, 1.1, 15),
		grows("disk MB", func(s sample) float64 { return s.diskMB }, 1, maxDiskMBPerMinute*minutesApart),
		grows("catalog MB", func(s sample) float64 { return s.catalogMB }, 1, maxCatalogMBPerMinute*minutesApart),
		grows("processor ms for each operation", sample.processorMillisPerOperation, 1.3, 0),
	}
	// Other work on the machine moves a median. The quickest tenth shows what the server itself takes.
	for _, name := range slices.Sorted(maps.Keys(early[0].took)) {
		before, after := quickestTenth(early, name), quickestTenth(late, name)
		findings = append(findings, finding{name + " ms, quickest tenth", before, after, before*1.5 + 2})
	}
	return findings
}

func mean(samples []sample, of func(sample) float64) (sum float64) {
	for _, s := range samples {
		sum += of(s)
	}
	return sum / float64(len(samples))
}

// floor is the lower quartile.
func floor(samples []sample, of func(sample) float64) float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = of(s)
	}
	slices.Sort(values)
	return values[len(values)/4]
}

func quickestTenth(samples []sample, name string) float64 {
	var took []time.Duration
	for _, s := range samples {
		took = append(took, s.took[name]...)
	}
	return quantileMillis(took, 0.1)
}

func TestTheJudgeSeesSlowLeaks(t *testing.T) {
	for leaking, leak := range map[string]func(s *sample, minute float64){
		"":                                func(s *sample, minute float64) { s.heapMB += 10 * min(minute, 8) }, // warming up
		"live heap MB":                    func(s *sample, minute float64) { s.heapMB += minute / 2 },
		"goroutines":                      func(s *sample, minute float64) { s.goroutines += minute / 2 },
		"open files":                      func(s *sample, minute float64) { s.files += minute / 2 },
		"mappings":                        func(s *sample, minute float64) { s.mappings += minute },
		"disk MB":                         func(s *sample, minute float64) { s.diskMB += minute },
		"catalog MB":                      func(s *sample, minute float64) { s.catalogMB += minute / 5 },
		"processor ms for each operation": func(s *sample, minute float64) { s.processor += time.Duration(minute) * time.Second / 5 },
		"push ms, quickest tenth":         func(s *sample, minute float64) { s.took["push"][0] += time.Duration(minute) * time.Millisecond / 4 },
	} {
		samples := make([]sample, 60)
		for i := range samples {
			samples[i] = sample{heapMB: 50, goroutines: 100, mappings: 80, processor: 10 * time.Second, took: map[string][]time.Duration{"push": {time.Millisecond}}}
			leak(&samples[i], float64(i))
		}
		for _, finding := range judge(samples) {
			if finding.holds() == (finding.what == leaking) {
				t.Errorf("with a leak of %q: %s", leaking, finding)
			}
		}
	}
}
