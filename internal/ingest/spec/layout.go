package spec

import (
	"cmp"

	"github.com/ogham-db/ogham/internal/errs"
)

const maxShards = 1 << 14

// Partitioning says how the rows of one time chunk are divided among its segments.
type Partitioning struct {
	// Columns are those whose ranges, or whose hash, decide. For a hash, none means the time and every dimension.
	Columns []string `json:"columns,omitempty"`
	Hashed  bool     `json:"hashed,omitempty"`
	// Shards is the number of hash buckets. Zero means as many as the limit on a segment's rows calls for.
	Shards int `json:"shards,omitempty"`
}

// IsZero reports whether rows go to segments as they come.
func (p Partitioning) IsZero() bool { return !p.Hashed && len(p.Columns) == 0 }

type partitionsJSON struct {
	Type string
	rowLimitsJSON
	NumShards           Int
	PartitionDimension  string
	PartitionDimensions []string
}

func (j *partitionsJSON) resolve() (Partitioning, error) {
	p := Partitioning{Columns: j.PartitionDimensions}
	switch j.Type {
	case "", "dynamic":
		return Partitioning{}, nil
	case "hashed":
		if p.Hashed, p.Shards = true, int(max(j.NumShards, 0)); p.Shards > maxShards {
			return p, errs.Invalid("numShards may be %d at most", maxShards)
		}
		return p, nil
	case "single_dim", "dimension", "range":
		if j.PartitionDimension != "" {
			p.Columns = []string{j.PartitionDimension}
		}
		if p.IsZero() {
			return p, errs.Invalid("a partitionsSpec of type %s needs its partitionDimension or partitionDimensions", j.Type)
		}
		return p, nil
	}
	return p, errs.Invalid("partitionsSpec has type [%s], not dynamic, hashed, single_dim or range", j.Type)
}

// ParseExternal reads an inputSource and an inputFormat that stand alone, as in SQL's EXTERN.
func ParseExternal(sourceText, formatText []byte) (source Source, format Format, err error) {
	var given sourceJSON
	if err := cmp.Or(decode(sourceText, &given), decode(formatText, &format)); err != nil {
		return source, format, err
	}
	if source, err = given.resolve(); err != nil || !source.NeedsFormat() {
		return source, Format{}, err
	}
	return source, format, format.Check()
}
