package exec

import (
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/vector"
)

// union runs its inputs one after another.
type union struct {
	inputs []operator
}

func (r *execution) newUnion(node *plan.Union, wanted []*expr.Column) (operator, error) {
	u := &union{}
	for _, input := range node.Inputs {
		op, err := r.compile(input, pick(input.Columns(), node.Output, wanted))
		if err != nil {
			return nil, err
		}
		u.inputs = append(u.inputs, op)
	}
	return u, nil
}

func (u *union) run(open func() sink) error {
	shared := &sinkPool{open: open}
	for _, input := range u.inputs {
		if err := input.run(shared.nextRound()); err != nil {
			return err
		}
	}
	return nil
}

func (u *union) takeHint(position int, h *hint) {
	for _, input := range u.inputs {
		offerHint(input, position, h)
	}
}

// sinkPool lets several producers, one after another, use the same sinks, with positions that go on rising.
type sinkPool struct {
	open  func() sink
	sinks []*pooledSink
}

type pooledSink struct {
	push sink
	next uint64 // above every position that it has been given
}

// nextRound returns the open function for the next producer.
func (p *sinkPool) nextRound() func() sink {
	base, used := uint64(0), 0
	for _, s := range p.sinks {
		base = max(base, s.next)
	}
	return func() sink {
		if used == len(p.sinks) {
			p.sinks = append(p.sinks, &pooledSink{push: p.open()})
		}
		s := p.sinks[used]
		used++
		return func(a *vector.Arena, batch vector.Batch, position uint64) error {
			s.next = max(s.next, base+position+1)
			return s.push(a, batch, base+position)
		}
	}
}
