package exec

import (
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/spill"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// join holds the right side in memory and streams the left past it. A right side that does not fit is split
// on disk by key, and so is the left; each pair of partitions is then joined in the same way.
type join struct {
	*execution
	node        *plan.Join
	left, right joinSide
	nullsEqual  []bool
	sameText    map[int]storedPath // the keys that are one stored column on both sides
	condition   *eval.Condition    // on the carried columns of both sides; nil is true
	ranges      *joinRanges        // of that condition; it may be nil
	// member is the comparison of an IN, on the same columns. It is nil if it could be made the only key.
	member    *eval.Program
	keyMember bool
	// What an IN must know of the whole right side, to tell false from unknown.
	rightHasRows, rightHasNull bool
}

type joinSide struct {
	input   operator
	columns []types.Type
	carried int   // how many of the columns go on; keys follow
	keys    []int // positions among the columns
}

func (r *execution) newJoin(node *plan.Join, wanted []*expr.Column) (_ operator, columns []*expr.Column, err error) {
	j := &join{execution: r, node: node, sameText: map[int]storedPath{}, keyMember: node.Member != nil && len(node.Keys) == 0 && node.Condition == nil}
	keys := node.Keys
	var member *expr.Expr
	if j.keyMember {
		keys = []plan.JoinKey{*node.Member}
	} else if node.Member != nil {
		member = expr.Compare(expr.OpEqual, node.Member.Left, node.Member.Right)
	}
	var leftKeys, rightKeys []*expr.Expr
	for i, key := range keys {
		leftKeys, rightKeys, j.nullsEqual = append(leftKeys, key.Left), append(rightKeys, key.Right), append(j.nullsEqual, key.NullsEqual)
		left, isStored := r.storedText(node.Left, key.Left)
		if right, _ := r.storedText(node.Right, key.Right); isStored && left == right {
			j.sameText[i] = left
		}
	}
	needed := expr.Columns(append(slices.Clip(wanted), node.Condition, member)...)
	left, right := among(needed, node.Left), among(needed, node.Right)
	if j.left, err = r.newJoinSide(node.Left, left, leftKeys); err != nil {
		return nil, nil, err
	}
	if j.right, err = r.newJoinSide(node.Right, right, rightKeys); err != nil {
		return nil, nil, err
	}
	both := slices.Concat(left, right)
	if node.Condition != nil {
		j.condition, j.ranges = eval.CompileCondition(both, node.Condition), rangesOf(node.Condition, left, right)
	}
	if member != nil {
		j.member = eval.Compile(both, member)
	}
	switch node.Kind {
	case plan.SemiJoin, plan.AntiJoin:
		return j, left, nil
	case plan.MarkJoin:
		return j, append(left, node.Mark), nil
	}
	return j, both, nil
}

func (r *execution) newJoinSide(node plan.Node, carried []*expr.Column, keys []*expr.Expr) (side joinSide, err error) {
	asked := outputList(carried)
	side.carried, side.keys = len(carried), asked.positions(keys...)
	side.columns = typesOf(asked)
	side.input, err = r.compile(node, asked)
	return side, err
}

func (j *join) keepsRight() bool {
	return j.node.Kind == plan.RightJoin || j.node.Kind == plan.FullJoin
}

func (j *join) takeHint(position int, h *hint) {
	if position < j.left.carried && !j.keepsRight() {
		offerHint(j.left.input, position, h)
	}
}

func (j *join) expectedRows() int { return expectedRows(j.left.input) }

func (j *join) run(open func() sink) error {
	return j.pass(j.left.input, j.right.input, &sinkPool{open: open}, 0)
}

func (j *join) pass(left, right operator, sinks *sinkPool, level int) error {
	collected := &rightRows{join: j, level: level, hold: j.hold()}
	defer collected.hold.Release()
	if err := right.run(j.heldSide(collected.push)); err != nil {
		return err
	}
	if collected.partitions == nil {
		ids := j.newTableIDs()
		defer ids.release()
		return j.newTable(&collected.buffer, ids, level).probeWith(left, sinks)
	}
	defer collected.partitions.Close()
	if level == 0 {
		j.note(j.node, "spilledBytes=%d", collected.partitions.SizeBytes())
	}
	lefts := j.newPartitions(j.left, level)
	defer lefts.Close()
	if err := left.run(func() sink { return j.left.splitInto(lefts) }); err != nil {
		return err
	}
	for i, file := range lefts.Files {
		if err := j.pass(&spilledRows{j.execution, file}, &spilledRows{j.execution, collected.partitions.Files[i]}, sinks, level+1); err != nil {
			return err
		}
	}
	return nil
}

func (j *join) newPartitions(side joinSide, level int) *spill.Partitions {
	partitions := spill.NewPartitions(j.engine.SpillDir, side.columns, level).Limit(j.admitSpill)
	j.onEnd(partitions.Close)
	return partitions
}

func (s joinSide) splitInto(partitions *spill.Partitions) sink {
	return func(a *vector.Arena, batch vector.Batch, _ uint64) error {
		batch = batch.Flatten(a)
		return partitions.Append(a, batch, columnsAt(a, batch, s.keys).Columns)
	}
}

// rightRows gathers the right side, in memory for as long as it fits.
type rightRows struct {
	*join
	level int

	mutex      sync.Mutex
	hold       *memory.Hold
	buffer     rowBuffer
	partitions *spill.Partitions
}

func (c *rightRows) push(a *vector.Arena, batch vector.Batch, position uint64) error {
	// A smaller side is not worth a trip to disk, and splitting more often than this cannot be helping.
	const leastSpillBytes, deepestLevel, bytesPerKey = 256 << 10, 4, 64
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.rightHasRows = true
	c.rightHasNull = c.rightHasNull || c.keyMember && batch.Columns[c.right.keys[0]].NullMask(a).Any()
	if c.partitions != nil {
		return c.right.splitInto(c.partitions)(a, batch, position)
	}
	c.buffer.add(batch, position)
	indexes := len(c.right.keys) + int(types.FromBool(c.ranges != nil)) // sorted ranges take as much as a key
	size := c.buffer.sizeBytes*3/2 + int64(c.buffer.rows*bytesPerKey*indexes)
	switch {
	case c.buffer.rows >= 1<<31:
		return errs.New(errs.ResourceLimit, "the smaller side of a join has more than %d rows", 1<<31)
	case c.hold.TryResize(size) || size < leastSpillBytes:
		return nil
	case len(c.right.keys) == 0 || c.level == deepestLevel:
		return c.hold.Resize(size, "join with so many rows that no equality tells apart")
	}
	c.partitions = c.newPartitions(c.right, c.level)
	scratch, split := vector.NewArena(), c.right.splitInto(c.partitions)
	defer scratch.Release()
	for _, kept := range c.buffer.chunks {
		scratch.Reset()
		if err := split(scratch, kept.Batch, 0); err != nil {
			return err
		}
	}
	c.buffer = rowBuffer{}
	c.hold.Release()
	return nil
}

// spilledRows gives the rows of a file, and deletes it.
type spilledRows struct {
	*execution
	file *spill.File
}

func (s *spilledRows) run(open func() sink) error {
	defer s.file.Close()
	a, push := vector.NewArena(), open()
	defer a.Release()
	return s.file.Each(a, func(a *vector.Arena, batch vector.Batch) error {
		if err := s.interrupted(); err != nil {
			return err
		}
		return push(a, batch, 0)
	})
}
