package exec

import (
	"crypto/sha256"
	"encoding/binary"
	"math"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

// Fingerprint is equal for plans that do the same to the same rows, in whichever process they were made.
type Fingerprint struct {
	Sum [sha256.Size]byte
	// UsesLookups means that this only holds for equal lookups.
	UsesLookups bool
}

// FingerprintOf covers a whole plan, with the rows that it holds.
func FingerprintOf(root plan.Node) Fingerprint {
	var p printer
	plan.Walk(root, func(node plan.Node) bool {
		p.node(node)
		return true
	})
	return p.fingerprint()
}

// Fingerprint covers the fragment's steps, but of its broadcasts only the types.
func (f *Fragment) Fingerprint() Fingerprint { return fingerprintSteps(steps(f.Root)) }

func fingerprintSteps(nodes []plan.Node) Fingerprint {
	var p printer
	for _, node := range nodes {
		p.node(node)
		if join, is := node.(*plan.Join); is {
			p.exprs(join.Right.Columns())
		}
	}
	return p.fingerprint()
}

// printer adds to a plan's printed form what that leaves out: types, and which columns of one name are the same.
type printer struct {
	printed     []byte
	numbers     map[*expr.Column]int
	usesLookups bool
}

func (p *printer) fingerprint() Fingerprint {
	return Fingerprint{Sum: sha256.Sum256(p.printed), UsesLookups: p.usesLookups}
}

func (p *printer) number(n int) { p.printed = binary.AppendUvarint(p.printed, uint64(n)) }

func (p *printer) text(text string) {
	p.number(len(text))
	p.printed = append(p.printed, text...)
}

func (p *printer) node(node plan.Node) {
	p.text(plan.Describe(node))
	p.number(len(plan.Inputs(node)))
	p.exprs(node.Columns())
	p.exprs(plan.Exprs(node))
	switch node := node.(type) {
	case *plan.Scan:
		for _, field := range node.Fields {
			p.number(len(field.Path))
			for _, name := range append(field.Listed.Names(), field.Path...) {
				p.text(name)
			}
		}
	case *plan.Aggregate:
		for _, measure := range node.Measures {
			p.usesLookups = p.usesLookups || measure.Call.UsesLookups
			p.number(len(measure.Call.State))
			for _, state := range measure.Call.State {
				p.text(state.String())
			}
		}
	case *plan.Values:
		for _, column := range node.Rows.Columns {
			for row := range node.Rows.Len {
				p.value(column.Value(row))
			}
		}
	}
}

func (p *printer) exprs(exprs []*expr.Expr) {
	p.number(len(exprs))
	for _, e := range exprs {
		p.number(int(e.Op))
		p.text(e.Type.String())
		p.text(e.Name)
		p.usesLookups = p.usesLookups || function.IsLookup(e)
		if e.Op != expr.OpColumn {
			p.value(e.Value)
			p.exprs(e.Args)
			continue
		}
		if p.numbers == nil {
			p.numbers = map[*expr.Column]int{}
		}
		if p.numbers[e] == 0 {
			p.numbers[e] = len(p.numbers) + 1
		}
		p.number(p.numbers[e])
	}
}

func (p *printer) value(value any) {
	switch value := value.(type) {
	case string:
		p.printed = append(p.printed, 's')
		p.text(value)
	case float64:
		p.printed = binary.LittleEndian.AppendUint64(append(p.printed, 'd'), math.Float64bits(value))
	case []any:
		p.printed = append(p.printed, 'l')
		p.number(len(value))
		for _, item := range value {
			p.value(item)
		}
	default:
		p.printed = append(types.AppendJSON(append(p.printed, 'j'), value), 0)
	}
}
