package exec

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// external gives some columns of rows from outside the tables.
type external struct {
	*execution
	node    *plan.External
	columns []*expr.Column
	// sample and all run the node's KeySource, if it has one.
	sample, all operator
	// joined has the keys of the joins that the rows will probe.
	joined []joinedKeys
}

type joinedKeys struct {
	column *expr.Column
	keys   *vector.Vector
}

func (r *execution) newExternal(node *plan.External, wanted []*expr.Column) (_ operator, err error) {
	e := &external{execution: r, node: node, columns: wanted}
	if keys := node.Keys; keys != nil {
		if e.sample, err = r.compile(keys.Sample, keys.Sample.Columns()); err == nil {
			e.all, err = r.compile(keys.All, keys.All.Columns())
		}
	}
	return e, err
}

func (e *external) takeHint(position int, h *hint) {
	column := e.columns[position]
	if layout := column.Type.Layout(); h.keys != nil && e.node.Selective && layout == h.keys.Type.Layout() && (layout == types.Longs || layout == types.Strings) {
		e.joined = append(e.joined, joinedKeys{column, h.keys})
	}
}

func (e *external) run(open func() sink) error {
	filter, err := e.filter()
	if err != nil || filter != nil && filter.Is(false) {
		return err
	}
	var batches atomic.Uint64
	reading := plan.Reading{Columns: e.columns, Filter: filter, Limit: e.node.Limit, Workers: e.workers}
	reading.Open = func() func(*vector.Arena, vector.Batch) error {
		push := open()
		return func(a *vector.Arena, batch vector.Batch) error { return push(a, batch, batches.Add(1)) }
	}
	if e.node.InOrder {
		reading.Workers = 1
	}
	e.job.Leave()
	defer e.job.Pace()
	return e.node.Read(e.ctx, reading)
}

// filter returns the node's own, with a test for each join that has few keys. It is nil if there is neither.
func (e *external) filter() (*expr.Expr, error) {
	filter := e.node.Filter
	narrow := func(column *expr.Column, set *keySet) {
		if set.overflows {
			return
		}
		if test := expr.In(column, slices.Collect(maps.Keys(set.keys))); test.Is(false) || e.node.Uses(test) != plan.Ignores {
			e.note(e.node, "keysAsked=%d", len(set.keys))
			filter = expr.And(filter, test)
		}
	}
	for _, joined := range e.joined {
		set := newKeySet()
		set.add(joined.keys)
		narrow(joined.column, set)
	}
	if source := e.node.Keys; source != nil {
		set := newKeySet()
		err := set.gather(e.sample)
		if err == nil && !set.overflows && set.rows >= source.SampleRows {
			set = newKeySet()
			err = set.gather(e.all)
		}
		if err != nil {
			return nil, err
		}
		narrow(source.Column, set)
	}
	return filter, nil
}

// maxKeyBytes bounds the text of the keys that a source is asked for.
const maxKeyBytes = 1 << 20

// keySet collects distinct values other than null, until they are too many to ask for.
type keySet struct {
	keys            map[any]struct{}
	rows, textBytes int
	overflows       bool
}

func newKeySet() *keySet { return &keySet{keys: map[any]struct{}{}} }

func (s *keySet) add(values *vector.Vector) {
	s.rows += values.Len
	for row := 0; row < values.Len && !s.overflows; row++ {
		key := values.Value(row)
		if _, known := s.keys[key]; known || key == nil {
			continue
		}
		if text, isText := key.(string); isText {
			key, s.textBytes = strings.Clone(text), s.textBytes+len(text)
		}
		s.keys[key] = struct{}{}
		s.overflows = len(s.keys) > plan.MaxKeys || s.textBytes > maxKeyBytes
	}
}

// gather adds the one column of an operator.
func (s *keySet) gather(from operator) error {
	var mutex sync.Mutex
	err := from.run(func() sink {
		return func(a *vector.Arena, batch vector.Batch, _ uint64) error {
			mutex.Lock()
			defer mutex.Unlock()
			if s.add(batch.Columns[0].Flatten(a)); s.overflows {
				return errEnough
			}
			return nil
		}
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
