package endurance

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const megabyte = 1 << 20

// sample is what the server holds at the end of a minute, and what that minute took.
type sample struct {
	residentMB, peakMB, heapMB  float64
	goroutines, files, mappings float64
	diskMB, catalogMB           float64
	processor                   time.Duration
	took                        map[string][]time.Duration
}

func (s sample) processorMillisPerOperation() float64 {
	operations := 0
	for _, took := range s.took {
		operations += len(took)
	}
	return millis(s.processor) / float64(max(operations, 1))
}

func (s sample) String() string {
	line := fmt.Sprintf("resident %.0f MB, heap %.1f MB, %.0f goroutines, %.0f files, %.0f mappings, disk %.1f MB, catalog %.2f MB, processor %.1f s (%.2f ms each); median ms:",
		s.residentMB, s.heapMB, s.goroutines, s.files, s.mappings, s.diskMB, s.catalogMB, s.processor.Seconds(), s.processorMillisPerOperation())
	for _, name := range slices.Sorted(maps.Keys(s.took)) {
		line += fmt.Sprintf(" %s %.1f", name, quantileMillis(s.took[name], 0.5))
	}
	return line
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

func quantileMillis(took []time.Duration, q float64) float64 {
	if len(took) == 0 {
		return 0
	}
	return millis(slices.Sorted(slices.Values(took))[int(q*float64(len(took)))])
}

func (s *server) sample(t *testing.T, took map[string][]time.Duration) sample {
	must := func(data []byte, err error) []byte {
		check(t, err)
		return data
	}
	number := func(text []byte, pattern string) float64 {
		match := regexp.MustCompile(pattern).FindSubmatch(text)
		if match == nil {
			t.Fatalf("found no %s in %.200s", pattern, text)
		}
		value, err := strconv.ParseFloat(string(match[1]), 64)
		check(t, err)
		return value
	}
	proc := fmt.Sprintf("/proc/%d/", s.process.Process.Pid)
	status, stat := must(os.ReadFile(proc+"status")), must(os.ReadFile(proc+"stat"))
	files, err := os.ReadDir(proc + "fd")
	check(t, err)
	const tick = 10 * time.Millisecond
	spent := tick * time.Duration(number(stat, `\) (?:\S+ ){11}(\d+)`)+number(stat, `\) (?:\S+ ){12}(\d+)`))
	now := sample{
		residentMB: number(status, `VmRSS:\s*(\d+)`) / 1024,
		peakMB:     number(status, `VmHWM:\s*(\d+)`) / 1024,
		heapMB:     number(must(s.call(t.Context(), http.MethodGet, "/debug/pprof/heap?gc=1&debug=1", "")), `# HeapAlloc = (\d+)`) / megabyte,
		goroutines: number(must(s.call(t.Context(), http.MethodGet, "/debug/pprof/goroutine?debug=1", "")), `total (\d+)`),
		files:      float64(len(files)),
		mappings:   float64(bytes.Count(must(os.ReadFile(proc+"maps")), []byte("\n"))),
		processor:  spent - s.processorSpent,
		took:       took,
	}
	s.processorSpent = spent
	check(t, filepath.WalkDir(s.dataDir, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil { // files come and go meanwhile
			size := &now.diskMB
			if strings.HasPrefix(info.Name(), "catalog.db") {
				size = &now.catalogMB
			}
			*size += float64(info.Size()) / megabyte
		}
		return nil
	}))
	return now
}

// timings collects how long each activity took.
type timings struct {
	mu   sync.Mutex
	took map[string][]time.Duration
}

func (t *timings) add(name string, took time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.took == nil {
		t.took = map[string][]time.Duration{}
	}
	t.took[name] = append(t.took[name], took)
}

func (t *timings) take() (took map[string][]time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	took, t.took = t.took, nil
	return took
}
