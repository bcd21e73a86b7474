package segment

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync/atomic"
	"unicode/utf8"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/types"
)

// SealOptions says how to lay a file out.
type SealOptions struct {
	// SortBy lists the top-level columns that order the rows, each rising with nulls first; by default, the time.
	// Rows that tie keep the order of their builders, and within those of their arrival.
	SortBy []string
	// Ranged lists columns whose ranges the summary has even beyond MaxRanges.
	Ranged      []string
	Projections []Projection
	// Job, unless nil, is whose turns at the cores the work takes.
	Job *fair.Job
}

// Seal writes the rows that some builders have at this moment as one file.
// It leaves the builders as they are, so they may go on being read and appended to.
func Seal(w io.Writer, builders []*Builder, options SealOptions) (Summary, error) {
	options.Job.Pace()
	sealers.Add(1)
	defer sealers.Add(-1)
	s, err := newSealing(builders)
	if err != nil {
		return Summary{}, err
	}
	if len(options.SortBy) == 0 {
		options.SortBy = []string{types.TimeColumn}
	}
	if s.places, err = s.sortRows(options.SortBy); err != nil {
		return Summary{}, err
	}
	jobs, err := s.plan()
	if err != nil {
		return Summary{}, err
	}
	if err := s.run(jobs, options.Job); err != nil {
		return Summary{}, err
	}
	addFilters(jobs, s.rows)
	return s.write(w, jobs, options)
}

// sealing is one call of Seal. Its source rows are those of its snapshots, numbered one after another.
type sealing struct {
	snapshots []*snapshot
	rows      int
	places    []uint32 // the file's row for each source row; nil if the same
	indexed   []string
}

func newSealing(builders []*Builder) (*sealing, error) {
	s := &sealing{}
	hasSpills := false
	for _, b := range builders {
		taken := b.snapshot(b.Rows())
		s.snapshots, s.rows, s.indexed = append(s.snapshots, taken), s.rows+taken.rows, append(s.indexed, b.indexed...)
		for _, parts := range taken.partsUnder(&taken.tree.root) {
			hasSpills = hasSpills || slices.ContainsFunc(parts, func(p *part) bool { return p.role == roleSpill })
		}
	}
	switch {
	case s.rows > MaxRows:
		return nil, errs.New(errs.ResourceLimit, "a segment cannot hold %d rows; the limit is %d", s.rows, MaxRows)
	case len(builders) == 0 || len(builders) > 1 && (hasSpills || schemaOf(s.snapshots...).Index(types.OverflowColumn) >= 0):
		return s.inOneBuilder()
	}
	return s, nil
}

// inOneBuilder copies the rows, because a path must not have a column for some rows and be spilled for others.
func (s *sealing) inOneBuilder() (*sealing, error) {
	options := BuilderOptions{BitmapIndexes: s.indexed}
	for _, taken := range s.snapshots {
		taken.tree.RLock()
		for _, f := range taken.builder.fields {
			if f.declared != types.Null {
				options.Declared = append(options.Declared, types.Field{Name: f.name, Type: f.declared})
			}
		}
		taken.tree.RUnlock()
	}
	all := NewBuilder(options)
	for i, taken := range s.snapshots {
		// A snapshot that has opened thousands of parts is as large as its builder, so it goes once it is read.
		s.snapshots[i] = nil
		taken.builder.latest.CompareAndSwap(taken, nil)
		for batch, err := range Batches(taken) {
			if err != nil {
				return nil, err
			}
			all.Append(batch)
		}
	}
	return newSealing([]*Builder{all})
}

// sealers counts the goroutines that are sealing in this process.
var sealers atomic.Int64

// run does the jobs, the largest first, with help from whichever cores are not sealing already.
func (s *sealing) run(jobs []*job, turns *fair.Job) error {
	const leastRowsToShare = 1 << 14
	queue := slices.Clone(jobs)
	slices.SortStableFunc(queue, func(a, b *job) int { return cmp.Compare(b.weight(), a.weight()) })
	var next atomic.Int64
	work := func(int) {
		w := &partWriter{scratch: newScratch(), sealing: s}
		defer w.release()
		for at := int(next.Add(1)); at <= len(queue); at = int(next.Add(1)) {
			turns.Pace()
			queue[at-1].err = w.write(queue[at-1])
		}
	}
	helpers := 0
	for helpers < len(jobs)-1 && s.rows >= leastRowsToShare && sealers.Load() < int64(runtime.GOMAXPROCS(0)) {
		sealers.Add(1)
		helpers++
	}
	turns.Together(1+helpers, work)
	sealers.Add(int64(-helpers))
	for _, j := range jobs {
		if j.err != nil {
			return fmt.Errorf("seal %s: %w", describePath(j.part.path), j.err)
		}
	}
	return nil
}

func (s *sealing) write(w io.Writer, jobs []*job, options SealOptions) (Summary, error) {
	summary := Summary{Rows: s.rows, Schema: schemaOf(s.snapshots...), Times: s.times(), Ranges: map[string]ValueRange{}, Shapes: s.shapes()}
	f := footer{rows: s.rows, times: summary.Times, schema: summary.Schema}
	buffered := bufio.NewWriterSize(w, 64<<10)
	put := func(data []byte) {
		_, _ = buffered.Write(data) // Flush reports the first error
		summary.SizeBytes += int64(len(data))
	}
	put(appendHeader(nil))
	for _, j := range jobs {
		for i, data := range j.sections {
			j.part.sections[i].offset = int(summary.SizeBytes)
			if written := j.part.sections[i]; written.kind == sectionFilter {
				summary.addFilter(j.part.path[0], written)
			}
			put(data)
		}
		f.parts = append(f.parts, j.part)
		if j.isWholeColumn && j.values != nil && (len(summary.Ranges) < MaxRanges || slices.Contains(options.Ranged, j.part.path[0])) &&
			utf8.ValidString(j.part.path[0]) {
			summary.Ranges[j.part.path[0]] = *j.values
		}
	}
	for _, projection := range options.Projections {
		data := projection.section()
		f.sections = append(f.sections, section{sectionProjection, int(summary.SizeBytes), len(data), checksum(data)})
		put(data)
	}
	put(make([]byte, kernel.PackPadding))
	put(f.bytes())
	if err := buffered.Flush(); err != nil {
		return Summary{}, fmt.Errorf("write segment: %w", err)
	}
	return summary, nil
}

func (s *sealing) times() (all chrono.Interval) {
	for _, taken := range s.snapshots {
		if times := taken.Times(); all.Empty() {
			all = times
		} else if taken.rows > 0 {
			all = chrono.Interval{Start: min(all.Start, times.Start), End: max(all.End, times.End)}
		}
	}
	return all
}
