package coordinator

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/metadata"
)

const (
	// A chunk that is still getting rows is merged when it has busyCount segments of like size. One that has had
	// none for quietTime is merged when it has two.
	busyCount = 8
	quietTime = time.Hour
	// A segment is rewritten only to grow by 1/sizeRatio or more, so that a trickle never rewrites a large one.
	sizeRatio = 2
	// cheapRows is how many rows cost about as much to rewrite as a segment of one.
	cheapRows = 10_000

	// A segment is rewritten by itself once 1/foldRatio of its rows are deleted.
	foldRatio = 5

	maxJobBytes    = 512 << 20
	maxJobSegments = 1000
)

// CompactionPlan is what automatic compaction has to do in a table.
type CompactionPlan struct {
	Jobs []CompactionJob // the newest time first; no two share a segment
	// Skipped are left alone because the config says that they are too recent.
	Skipped []*metadata.Segment
	// DueMillis is when there will be more to do even if nothing changes, or zero for never.
	DueMillis int64
}

// CompactionJob is one merge.
type CompactionJob struct {
	work.Compaction
	Inputs []*metadata.Segment
}

// PlanCompaction is a pure function of a snapshot and the time.
func PlanCompaction(snapshot *metadata.Snapshot, table *metadata.Table, nowMillis int64) CompactionPlan {
	config, err := ParseCompactionConfig(snapshot.Setting(compactionKey(table)))
	if err != nil { // a later release's, which this one must not work against
		return CompactionPlan{}
	}
	return planCompaction(table, config, nowMillis)
}

type compactionPlanner struct {
	CompactionPlan
	table     *metadata.Table
	config    CompactionConfig
	nowMillis int64
}

func planCompaction(table *metadata.Table, config CompactionConfig, nowMillis int64) CompactionPlan {
	p := &compactionPlanner{table: table, config: config, nowMillis: nowMillis}
	latest := chrono.MinMillis
	for _, s := range table.Segments {
		if s.Chunk.Start <= nowMillis { // one stray time in the future must not make the present look old
			latest = max(latest, min(s.Chunk.End, max(s.Summary.Times.End, nowMillis)))
		}
	}
	mergeBefore, changeBefore := chrono.MaxMillis, latest-chrono.Day
	if offset := config.SkipOffsetFromLatest; offset != nil && offset.IsZero() {
		changeBefore = chrono.MaxMillis
	} else if offset != nil {
		mergeBefore = offset.Add(latest, -1, nil)
		changeBefore = mergeBefore
	}

	var toChange, toMerge []*metadata.Segment
	changes, mark := !config.None(), config.Mark()
	for _, s := range table.Segments {
		switch {
		case changes && !bytes.Equal(s.Made().Compaction, mark) && p.targetChunk(s).End <= changeBefore:
			toChange = append(toChange, s)
		case s.Chunk.End <= mergeBefore:
			toMerge = append(toMerge, s)
		default:
			p.Skipped = append(p.Skipped, s)
		}
	}
	eachRun(toChange, p.targetChunk, p.change)
	eachRun(toMerge, func(s *metadata.Segment) chrono.Interval { return s.Chunk }, p.mergeChunk)
	p.fold(toMerge)
	slices.SortStableFunc(p.Jobs, func(a, b CompactionJob) int { return b.Inputs[0].Chunk.Compare(a.Inputs[0].Chunk) })
	return p.CompactionPlan
}

func (p *compactionPlanner) targetChunk(s *metadata.Segment) chrono.Interval {
	if g := p.config.SegmentGranularity; g != nil {
		return chrono.Interval{Start: g.Floor(s.Chunk.Start), End: g.Ceil(s.Chunk.End)}
	}
	return s.Chunk
}

// eachRun visits the stretches of segments that have the same key.
func eachRun[Key comparable](segments []*metadata.Segment, key func(*metadata.Segment) Key, visit func([]*metadata.Segment)) {
	for len(segments) > 0 {
		first, count := key(segments[0]), 1
		for count < len(segments) && key(segments[count]) == first {
			count++
		}
		visit(segments[:count:count])
		segments = segments[count:]
	}
}

// change rewrites segments once, as the config asks. Later merges bring the pieces together.
func (p *compactionPlanner) change(segments []*metadata.Segment) {
	for len(segments) > 0 {
		count, sizeBytes := 1, segments[0].SizeBytes
		for ; count < min(len(segments), maxJobSegments) && sizeBytes+segments[count].SizeBytes <= maxJobBytes; count++ {
			sizeBytes += segments[count].SizeBytes
		}
		p.add(segments[:count], p.config.text)
		segments = segments[count:]
	}
}

func (p *compactionPlanner) add(inputs []*metadata.Segment, config []byte) {
	job := CompactionJob{work.Compaction{Table: p.table.ID, Config: config, MaxRowsPerSegment: p.targetRows(inputs[0])}, inputs}
	for _, s := range inputs {
		job.Segments = append(job.Segments, s.ID)
	}
	p.Jobs = append(p.Jobs, job)
}

func (p *compactionPlanner) targetRows(s *metadata.Segment) int {
	return cmp.Or(p.config.MaxRowsPerSegment, s.Made().MaxRowsPerSegment, spec.DefaultRowsPerSegment)
}

func (p *compactionPlanner) mergeChunk(segments []*metadata.Segment) {
	// One job's partitions are as they were asked for, however small.
	if len(segments) < 2 || !slices.ContainsFunc(segments, func(s *metadata.Segment) bool {
		return s.Added != segments[0].Added || s.Made().Partitioning.IsZero()
	}) {
		return
	}
	quietMillis := slices.MaxFunc(segments, func(a, b *metadata.Segment) int { return cmp.Compare(a.Added, b.Added) }).AddedMillis + quietTime.Milliseconds()
	for rest := slices.Clone(segments); len(rest) > 1; {
		first := rest[0]
		var alike []*metadata.Segment
		rest = slices.DeleteFunc(rest, func(s *metadata.Segment) bool {
			same := mergeable(first.Made(), s.Made())
			if same {
				alike = append(alike, s)
			}
			return same
		})
		switch inputs, commits := p.pick(alike); {
		case len(inputs) < 2:
		case commits >= busyCount || quietMillis <= p.nowMillis:
			p.add(inputs, nil)
		default:
			p.dueAt(quietMillis)
		}
	}
}

// fold rewrites the segments that no merge takes, and whose deleted rows cost much: by their number, or by keeping
// queries from the projections once the table has gone quiet.
func (p *compactionPlanner) fold(segments []*metadata.Segment) {
	taken := map[metadata.SegmentID]bool{}
	for _, job := range p.Jobs {
		for _, id := range job.Segments {
			taken[id] = true
		}
	}
	for i, s := range segments {
		switch quietMillis := s.SinceMillis + quietTime.Milliseconds(); {
		case s.Deleted == nil || taken[s.ID]:
		case s.Deleted.Rows*foldRatio >= int64(s.Summary.Rows), len(s.Made().Projections) > 0 && quietMillis <= p.nowMillis:
			p.add(segments[i:i+1], nil)
		case len(s.Made().Projections) > 0:
			p.dueAt(quietMillis)
		}
	}
}

func (p *compactionPlanner) dueAt(millis int64) {
	if p.DueMillis == 0 || millis < p.DueMillis {
		p.DueMillis = millis
	}
}

// mergeable also keeps apart the rows that have had a config's changes and those that are still to have them.
func mergeable(a, b metadata.Ingestion) bool {
	changes := func(i metadata.Ingestion) string { return cmp.Or(string(i.Compaction), "{}") }
	return a.Merges(b) && changes(a) == changes(b)
}

// pick returns the most of the smallest segments that are worth merging, and how many commits brought them.
func (p *compactionPlanner) pick(segments []*metadata.Segment) (inputs []*metadata.Segment, commits int) {
	var small []*metadata.Segment
	eachRun(segments, func(s *metadata.Segment) metadata.Sequence { return s.Added }, func(siblings []*metadata.Segment) {
		// A job that cut a chunk in a few pieces had its reason, and so had a compaction.
		if len(siblings) == 1 || len(siblings) >= busyCount && siblings[0].Made().Compaction == nil || totalRows(siblings) <= cheapRows {
			small = append(small, siblings...)
		}
	})
	small = slices.DeleteFunc(small, func(s *metadata.Segment) bool {
		return s.Rows > int64(p.targetRows(s))/2 || s.SizeBytes > maxJobBytes/2
	})
	slices.SortStableFunc(small, func(a, b *metadata.Segment) int { return cmp.Compare(a.Rows, b.Rows) })

	var weight, rows, sizeBytes int64
	for i, s := range small[:min(len(small), maxJobSegments)] {
		if rows, sizeBytes = rows+s.Rows, sizeBytes+s.SizeBytes; rows > int64(p.targetRows(small[0])) || sizeBytes > maxJobBytes {
			break
		}
		if s.Rows <= sizeRatio*weight {
			inputs = small[:i+1]
		}
		weight += max(s.Rows, cheapRows)
	}
	seen := map[metadata.Sequence]bool{}
	for _, s := range inputs {
		seen[s.Added] = true
	}
	if len(seen) == 1 && inputs[0].Made().Compaction != nil {
		return nil, 0 // merging these again would give the same
	}
	return inputs, len(seen)
}

func totalRows(segments []*metadata.Segment) (rows int64) {
	for _, s := range segments {
		rows += s.Rows
	}
	return rows
}
