package eval

import (
	"strings"
	"unicode/utf8"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/dictionary"
	"github.com/ogham-db/ogham/segment/index"
)

// needles is text that a column must contain to pass a condition.
type needles struct {
	exact    string
	suffices bool     // whether containing exact is all that it takes
	folded   [][]byte // in any letter case; used only if there is no exact one
}

// needlesOf takes a condition on one column.
func needlesOf(condition *expr.Expr) (n needles) {
	conjuncts := expr.Conjuncts(condition)
	for _, c := range conjuncts {
		if c.Op != expr.OpCall || c.Kernel.Needle == "" {
			continue
		}
		text, needle := c.Args[0], c.Kernel.Needle
		isLowered := text.Op == expr.OpCall && text.Name == "LOWER"
		if isLowered {
			text = text.Args[0]
		}
		switch {
		case text.Op != expr.OpColumn || text.Type != types.String:
		case c.Kernel.NeedleIsWords:
			n.addFolded(strings.Fields(needle)...)
		case isLowered:
			n.addFolded(needle)
		case len(needle) > len(n.exact):
			n.exact, n.suffices = needle, c.Kernel.NeedleSuffices && len(conjuncts) == 1
		}
	}
	return n
}

func (n *needles) addFolded(texts ...string) {
	for _, text := range texts {
		if folded := index.AppendFolded(nil, text); len(folded) > 0 && utf8.ValidString(text) { // part of a letter has no case
			n.folded = append(n.folded, folded)
		}
	}
}

// fit reports whether a domain can be searched for the needles.
func (n *needles) fit(domain vector.Domain) bool {
	_, isText := domain.(dictionary.Text)
	return isText && (n.exact != "" || n.folded != nil)
}

// narrow adds to dst the codes in [from, to) that may pass, less from, and reports whether they all do.
func (n *needles) narrow(dst vector.Mask, domain vector.Domain, from, to int) (settled bool) {
	switch {
	case !n.fit(domain):
		dst.SetRange(0, to-from)
		return false
	case n.exact != "":
		domain.(dictionary.Text).Containing(dst, from, to, n.exact)
		return n.suffices || !dst.Any()
	}
	domain.(dictionary.Text).MayContainFolded(dst, from, to, n.folded)
	return !dst.Any()
}

// indexed reports whether the domain has an index that narrows a search for the needles.
func (n *needles) indexed(domain vector.Domain) bool {
	longest := len(n.exact)
	for _, needle := range n.folded {
		if n.exact == "" {
			longest = max(longest, len(needle))
		}
	}
	sealed, isSealed := domain.(*dictionary.Sealed)
	return isSealed && longest >= index.GramBytes && sealed.HasGrams()
}

// SearchedByIndex returns the positions of the columns whose text has been searched with the help of an index.
func (c *Condition) SearchedByIndex() []int { return searchedByIndex(c.root) }

func searchedByIndex(tests ...test) (positions []int) {
	for _, t := range tests {
		switch t := t.(type) {
		case allOf:
			positions = append(positions, searchedByIndex(t...)...)
		case anyOf:
			positions = append(positions, searchedByIndex(t...)...)
		case *columnTest:
			if t.usedGrams.Load() {
				positions = append(positions, t.position)
			}
		}
	}
	return positions
}
