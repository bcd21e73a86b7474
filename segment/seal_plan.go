package segment

import (
	"slices"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/dictionary"
)

// job is the making of one part of a file.
type job struct {
	part          *part
	sources       []source
	indexAll      bool
	isWholeColumn bool // whether the part has all values of a top-level column other than the time

	sections [][]byte // the bytes of part.sections
	values   *ValueRange
	words    *dictionary.Merged // if the values are text
	err      error
}

// source is a part of a snapshot.
type source struct {
	*stored
	firstRow int // the snapshot's, among the source rows
}

// weight estimates the job's work.
func (j *job) weight() (weight int) {
	const rowsPerEntry = 40
	for _, s := range j.sources {
		if weight += s.rowStream().Len() * vector.BatchRows; s.domain != nil {
			weight += s.domain.Size() * rowsPerEntry
		}
	}
	return weight
}

func (j *job) addSection(kind sectionKind, data []byte) {
	j.part.sections = append(j.part.sections, section{kind: kind, sizeBytes: len(data), checksum: checksum(data)})
	j.sections = append(j.sections, data)
}

// plan lists the file's parts, giving the values of each path one type where that loses nothing.
func (s *sealing) plan() ([]*job, error) {
	type origin struct {
		source
		isExact bool
	}
	var all tree
	origins, firstRow := map[*part]origin{}, 0
	for _, taken := range s.snapshots {
		for _, p := range slices.Concat(taken.partsUnder(&taken.tree.root)...) {
			opened, err := taken.open(p)
			if err != nil {
				return nil, err
			}
			n, copied := all.reach(p.path), &part{kind: p.kind}
			n.parts, origins[copied] = append(n.parts, copied), origin{source{opened, firstRow}, taken.isExact(p)}
		}
		firstRow += taken.rows
	}
	var jobs []*job
	all.root.visit(func(n *node) {
		first := len(jobs)
		common, agree := commonType(n.parts, func(p *part) bool { return origins[p].isExact })
		add := func(k kind, from source) {
			at := slices.IndexFunc(jobs[first:], func(j *job) bool { return j.part.kind == k })
			if at < 0 {
				at, jobs = len(jobs)-first, append(jobs, &job{
					part:          &part{kind: k, path: n.path},
					indexAll:      len(n.path) > 0 && slices.Contains(s.indexed, n.path[0]),
					isWholeColumn: agree && len(n.path) == 1 && len(n.children) == 0 && n.path[0] != types.TimeColumn,
				})
			}
			jobs[first+at].sources = append(jobs[first+at].sources, from)
		}
		for _, p := range n.parts {
			if !agree || p.role != roleValues {
				add(p.kind, origins[p].source)
				continue
			}
			if add(kind{roleValues, common}, origins[p].source); p.typ == types.Long && common == types.Double {
				add(kind{roleWholes, types.Null}, origins[p].source)
			}
		}
	})
	return jobs, nil
}

// as returns the same rows as another kind of part.
func (s *stored) as(work *scratch, k kind) (*stored, error) {
	if s.kind == k {
		return s, nil
	}
	g, from := newGrowingPart(k), piece{stored: s, as: s.typ}
	for b := range s.rowStream().Blocks {
		work.Reset()
		rows, values := from.read(&work.Arena, int(b.Number), nil)
		switch {
		case k.role == roleWholes:
		case k.typ == types.Double:
			longs := values.Longs
			values = work.Flat(types.Double, len(longs))
			kernel.LongsToDoubles(values.Doubles, longs)
		case k.typ == types.MultiString:
			texts := values
			values = work.Blank(k.typ, texts.Len)
			values.Offsets, values.Elements = work.Sequence(0, texts.Len+1), texts
		default:
			values = convert(&work.Arena, values, k.typ)
		}
		g.append(work, int(b.Number)*vector.BatchRows, rows, values)
	}
	return g.snapshot(s.rows)
}
