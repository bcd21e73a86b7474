package nrql

import (
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/sql"
)

// query is a query as written. Absent clauses are nil.
type query struct {
	sql.At
	items     []*node
	tables    []*sql.Table
	nested    *query // in place of tables
	variables []variable
	where     []*node
	facets    []*node
	orderBy   []order

	limit, offset             *int64
	since, until, compareWith *moment
	series, slide             *step
	zone                      *chrono.Zone
}

type order struct {
	*node
	descending, ascending bool // as written
}

// variable is one name of WITH. It stands for one of the parts that its value captures.
type variable struct {
	name  string
	value *node
	part  int
}

// step is the length that follows TIMESERIES or SLIDE BY.
type step struct {
	sql.At
	millis int64 // zero for AUTO and MAX
	finest bool  // MAX
}

type nodeKind uint8

const (
	literalNode   nodeKind = iota // literal
	attributeNode                 // name
	starNode
	durationNode // literal, in milliseconds
	operatorNode // name, one of sql's or opRegex, and args
	callNode     // name in lower case, and args
	whereNode    // an argument that starts with WHERE, and has the condition as its own
	queryNode    // query
)

const opRegex = "RLIKE"

// node is an expression.
type node struct {
	sql.At
	kind    nodeKind
	name    string
	args    []*node
	literal *sql.Literal
	query   *query

	text      string // as written
	label     string // after AS
	parameter string // before the colon of a named argument, in lower case
}

func (n *node) isCall(name string) bool { return n.kind == callNode && n.name == name }

func (n *node) contains(test func(*node) bool) bool {
	return test(n) || slices.ContainsFunc(n.args, func(arg *node) bool { return arg.contains(test) })
}
