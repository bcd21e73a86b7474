package broker

import (
	"fmt"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

// maxShardKeys is how many combinations of values are worth hashing.
const maxShardKeys = vector.BatchRows

// shardTest rules out the segments of a hash partitioning, if a scan lists the values of all its columns.
func shardTest(scan *plan.Scan) segmentTest {
	var wanted sync.Map // from a partitioning to the numbers of its shards that may match, or nil for all
	return func(s *metadata.Segment) bool {
		shard := s.Summary.Shard
		if shard == nil || scan.Filter == nil {
			return true
		}
		key := fmt.Sprintf("%d %q", shard.Count, shard.Columns)
		found, known := wanted.Load(key)
		if !known {
			found, _ = wanted.LoadOrStore(key, wantedShards(scan, shard))
		}
		numbers := found.([]int64)
		return numbers == nil || slices.Contains(numbers, int64(shard.Number))
	}
}

func wantedShards(scan *plan.Scan, shard *segment.Shard) []int64 {
	keys, columns := [][]any{nil}, []types.Type(nil)
	for _, column := range shard.Columns {
		values := listedValues(scan, column)
		if len(values) == 0 || len(keys)*len(values) > maxShardKeys {
			return nil
		}
		var longer [][]any
		for _, key := range keys {
			for _, value := range values {
				longer = append(longer, append(slices.Clip(key), value))
			}
		}
		keys, columns = longer, append(columns, column.Type)
	}
	rows := vector.NewBatchBuilder(columns)
	for _, key := range keys {
		rows.AppendRow(key...)
	}
	return shard.NumbersOf(nil, rows.Batch())
}

// listedValues returns the only values that a scan takes in a column of text or whole numbers, or nil.
func listedValues(scan *plan.Scan, column types.Field) []any {
	if column.Type != types.String && column.Type != types.Long {
		return nil
	}
	for _, e := range expr.Conjuncts(scan.Filter) {
		if len(e.Args) == 0 || e.Args[0].Untyped().Type != column.Type {
			continue
		}
		switch name, isStored := storedName(scan, e.Args[0]); {
		case !isStored || name != column.Name:
		case e.Op == expr.OpIn:
			return e.Value.([]any)
		case e.Op == expr.OpIsNull:
			return []any{nil}
		case e.Op == expr.OpEqual && e.Args[1].IsLiteral():
			return []any{e.Args[1].Value}
		}
	}
	return nil
}
