package eval

import (
	"cmp"
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/vector"
)

// connective compiles an AND or OR. Conditions on the same column become one, and the cheapest go first.
func (c *compiler) connective(e *expr.Expr) test {
	var parts [][]*expr.Expr
	partOf := map[*expr.Column]int{}
	for _, arg := range e.Args {
		if columns := expr.Columns(arg); !c.perRow && len(columns) == 1 && isRangeCondition(arg) {
			if i, known := partOf[columns[0]]; known {
				parts[i] = append(parts[i], arg)
				continue
			}
			partOf[columns[0]] = len(parts)
		}
		parts = append(parts, []*expr.Expr{arg})
	}
	tests := make([]test, len(parts))
	for i, part := range parts {
		tests[i] = c.test(e.WithArgs(part))
	}
	// Only tests that cannot fail move ahead, so that "x <> 0 AND 1 / x > y" stays safe.
	slices.SortStableFunc(tests, func(a, b test) int { return cmp.Compare(costRank(a), costRank(b)) })
	if e.Op == expr.OpAnd {
		return allOf(tests)
	}
	return anyOf(tests)
}

func costRank(t test) int {
	if column, ok := t.(*columnTest); ok && column.isRanges {
		return 0
	}
	return 1
}

type allOf []test

func (tests allOf) decide(f *Frame) verdict { return decideAll(f, tests, noRows, allRows) }

func (tests allOf) match(f *Frame, within vector.Mask) (_ vector.Mask, err error) {
	for _, t := range tests {
		if within, err = t.match(f, within); err != nil || !within.Any() {
			break
		}
	}
	return within, err
}

type anyOf []test

func (tests anyOf) decide(f *Frame) verdict { return decideAll(f, tests, allRows, noRows) }

func (tests anyOf) match(f *Frame, within vector.Mask) (vector.Mask, error) {
	passed, open := f.arena.Mask(f.rows), f.all(within)
	for _, t := range tests {
		found, err := t.match(f, open)
		if err != nil {
			return nil, err
		}
		passed.Or(found)
		if open.AndNot(found); !open.Any() {
			break
		}
	}
	return passed, nil
}

func decideAll(f *Frame, tests []test, settling, neutral verdict) verdict {
	result := neutral
	for _, t := range tests {
		switch t.decide(f) {
		case settling:
			return settling
		case someRows:
			result = someRows
		}
	}
	return result
}

// truthTest passes the rows where a boolean value is true.
type truthTest struct{ value value }

func (truthTest) decide(*Frame) verdict { return someRows }

func (t truthTest) match(f *Frame, within vector.Mask) (vector.Mask, error) {
	return f.matchWhere(within, func(f *Frame) (vector.Mask, error) {
		v, err := t.value.eval(f)
		if err != nil {
			return nil, err
		}
		isTrue, _ := truthOf(f.arena, v)
		return isTrue, nil
	})
}
