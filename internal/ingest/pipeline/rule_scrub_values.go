package pipeline

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// scrubOthers takes values that are not text one by one, and moves those that change to leaves of their new types.
func (c *scrubber) scrubOthers(dst []segment.Leaf, plan *scrubPlan, name string, leaf segment.Leaf) []segment.Leaf {
	var sorted sorter
	var moved vector.Mask
	values, rows := leaf.Values, rowsOf(c.arena, leaf)
	for i := plan.nextSuspect(values, 0); i < values.Len; i = plan.nextSuspect(values, i+1) {
		if c.dropped.Has(int(rows[i])) || c.isSparedTime(plan, leaf.Path, values, i) {
			continue
		}
		value, changed := c.scrubValue(plan, name, valueAt(values, i), rows[i])
		if !changed {
			continue
		}
		if c.splicer.reshapeRow(rows[i]); moved == nil {
			moved = c.arena.Mask(values.Len)
		}
		if moved.Set(i); values.Type.Element() == types.String {
			sorted.add(rows[i], values.Type, value)
		} else if _, isText := value.(string); isText {
			sorted.add(rows[i], types.String, value)
		} else {
			sorted.add(rows[i], types.JSON, value)
		}
	}
	if moved != nil {
		leaf = keeping(c.arena, leaf, func(i int, _ uint32) bool { return !moved.Has(i) })
	}
	if leaf.Values.Len > 0 {
		dst = append(dst, leaf)
	}
	return sorted.appendLeaves(dst, leaf.Path)
}

// nextSuspect returns the place of the next value that the plan may change, or their number.
func (p *scrubPlan) nextSuspect(values *vector.Vector, i int) int {
	switch t := values.Type; {
	case len(p.wholes) > 0 || t == types.JSON || t.IsList():
	case len(p.patterns) == 0 || !t.IsNumeric():
		return values.Len
	case t.Layout() == types.Longs:
		for i < values.Len && p.sparesLong(values.Longs[i]) {
			i++
		}
	default:
		for i < values.Len && p.sparesDouble(values.Doubles[i]) {
			i++
		}
	}
	return i
}

func (p *scrubPlan) sparesLong(number int64) bool {
	return number >= 0 && number < p.leastWhole
}

// sparesDouble knows that most readings and prices have at most four decimals.
func (p *scrubPlan) sparesDouble(number float64) bool {
	bytes := len("-0.0000")
	for limit := 10.0; math.Abs(number) >= limit && bytes < 20; limit *= 10 {
		bytes++
	}
	if number >= 0 {
		bytes--
	}
	return bytes < min(p.leastBytes, 18) && math.RoundToEven(number*1e4)/1e4 == number
}

// scrubValue returns what the rules leave of a boxed value, which it does not change.
func (c *scrubber) scrubValue(plan *scrubPlan, name string, value any, row uint32) (_ any, changed bool) {
	text, as := "", asText
	switch value := value.(type) {
	case nil:
		return nil, false
	case map[string]any:
		return c.scrubObject(plan, name, value, row)
	case []any:
		list := value
		for i, element := range value {
			if element, differs := c.scrubValue(plan, name, element, row); differs {
				if !changed {
					list, changed = slices.Clone(value), true
				}
				list[i] = element
			}
		}
		return list, changed
	case string:
		text = value
	case int64:
		text = strconv.FormatInt(value, 10)
	case float64:
		if text = strconv.FormatFloat(value, 'f', -1, 64); strings.Contains(text, ".") {
			as = asFraction
		}
	default: // a boolean or a sketch, in which there is nothing to seek
		if len(plan.wholes) == 0 {
			return value, false
		}
		text = string(types.AppendJSON(nil, value))
	}
	if text, changed = c.scrubText(plan, text, row, as); changed {
		return text, true
	}
	return value, false
}

func (c *scrubber) scrubObject(plan *scrubPlan, name string, object map[string]any, row uint32) (_ any, changed bool) {
	scrubbed := make(map[string]any, len(object))
	for key, member := range object {
		innerName := name + "." + key
		inner := c.planFor(innerName)
		if c.drops(inner, row) {
			changed = true
			continue
		}
		if !inner.isIdle {
			var differs bool
			member, differs = c.scrubValue(inner, innerName, member, row)
			changed = changed || differs
		}
		newKey := c.scrubKey(plan, key, row)
		if _, isTaken := object[newKey]; newKey == key || !isTaken {
			scrubbed[newKey] = member
		}
		changed = changed || newKey != key
	}
	return scrubbed, changed
}

func (c *scrubber) scrubKey(plan *scrubPlan, key string, row uint32) string {
	key, _ = c.scrubText(plan, key, row, asKey)
	return key
}
