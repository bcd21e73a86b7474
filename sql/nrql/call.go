package nrql

import (
	"maps"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/sql"
)

// function is one of NRQL's functions.
type function struct {
	name string // as New Relic spells it
	// parameters has their names. One that ends in ? may be left out, and one that ends in * takes all that are left.
	parameters []string
	lower      func(*invocation) sql.Expr
}

// Both are by names in lower case.
var scalars, aggregators = map[string]function{}, map[string]function{}

// refusedFunctions are the others of New Relic's.
var refusedFunctions = strings.Fields(`accountid blob bucketpercentile cardinality cidraddress convert decode derivative dimensions encode
	getcdfcount getfield jparse latestrate mapkeys mapvalues predictlinear tuple contains`)

// define adds a function under each of its names.
func define(among map[string]function, names, parameters string, lower func(*invocation) sql.Expr) {
	for name := range strings.FieldsSeq(names) {
		among[strings.ToLower(name)] = function{name, strings.Fields(parameters), lower}
	}
}

func isAggregator(n *node) bool { return n.kind == callNode && aggregators[n.name].lower != nil }

// invocation is a call being lowered.
type invocation struct {
	*scope
	place
	args []*node // one for each parameter, nil if it was left out
	rest []*node
	part int // which of the captured texts is wanted
}

func (c *invocation) arg(i int) sql.Expr { return c.expr(c.args[i]) }

func (s *scope) call(n *node, part int) sql.Expr {
	f, found := scalars[n.name]
	switch {
	case found:
	case isAggregator(n) && s.groups == nil:
		invalid(n, "the aggregator %s() cannot be used here; to filter or aggregate its results, use a nested query", aggregators[n.name].name)
	case isAggregator(n):
		f = aggregators[n.name]
	case n.name == "keyset":
		invalid(n, "keyset() must be all that a query selects")
	case slices.Contains(refusedFunctions, n.name):
		refuse(n, "the function "+n.name+"()")
	default:
		known := slices.Concat(slices.Sorted(maps.Keys(aggregators)), slices.Sorted(maps.Keys(scalars)))
		check(n, errs.New(errs.Unsupported, "the function %.60s() is not supported in the NRQL dialect%s", n.name, errs.Suggest(n.name, known)))
	}
	c := &invocation{scope: s, place: place{n.At}, args: make([]*node, len(f.parameters)), part: part}
	c.match(f, n.args)
	return f.lower(c)
}

// match gives each argument to its parameter, by name or by position.
func (c *invocation) match(f function, written []*node) {
	wrong := func(at sql.Node) {
		usage := slices.Clone(f.parameters)
		for i, parameter := range usage {
			if name, optional := strings.CutSuffix(parameter, "?"); optional {
				usage[i] = "[" + name + "]"
			}
		}
		invalid(at, "wrong arguments; write %s(%s)", f.name, strings.ReplaceAll(strings.Join(usage, ", "), "*", "..."))
	}
	next := 0
	for _, arg := range written {
		i := next
		switch {
		case arg.parameter != "":
			i = slices.IndexFunc(f.parameters, func(name string) bool { return strings.TrimSuffix(name, "?") == arg.parameter })
		case i < len(f.parameters) && strings.HasSuffix(f.parameters[i], "*"):
			c.rest = append(c.rest, arg)
			continue
		default:
			next++
		}
		if i < 0 || i >= len(c.args) || c.args[i] != nil {
			wrong(arg)
		}
		c.args[i] = arg
	}
	for i, name := range f.parameters {
		if c.args[i] == nil && !strings.ContainsAny(name, "?*") {
			wrong(c.place)
		}
	}
}

// where returns the condition of an argument that starts with WHERE.
func (s *scope) where(n *node) sql.Expr {
	if n.kind != whereNode {
		invalid(n, "expected WHERE and a condition here")
	}
	return s.condition(n.args[0])
}
