package fragment

import (
	"bytes"
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// ErrMismatch says that a server does not arrive at the fragment that was asked for. It can still give columns.
var ErrMismatch = errs.New(errs.Unavailable, "the server plans the query differently")

// Request asks for a fragment's output or, without a recipe, for columns. It travels as JSON.
type Request struct {
	Version  int  `json:"version"`
	Profiled bool `json:"profiled,omitempty"`
	InOrder  bool `json:"inOrder,omitempty"`

	Recipe *Recipe `json:"recipe,omitempty"`
	// Node is the place of the fragment's root in a walk of the plan.
	Node        int          `json:"node,omitempty"`
	Fingerprint []byte       `json:"fingerprint,omitempty"`
	Lookups     string       `json:"lookups,omitempty"` // their digest, if the fragment uses any
	Columns     []int        `json:"columns,omitempty"`
	Broadcasts  [][]byte     `json:"broadcasts,omitempty"`
	Hints       []Hint       `json:"hints,omitempty"`
	Caching     exec.Caching `json:"caching,omitzero"`
	Limits      exec.Limits  `json:"limits,omitzero"`
	// Mirrored says, by output column, how much of a dictionary the broker has.
	Mirrored map[int]Mirrored `json:"mirrored,omitempty"`

	Fields []Field         `json:"fields,omitempty"`
	Within chrono.Interval `json:"within,omitzero"`
}

// Hint is an exec.Hint.
type Hint struct {
	Column int    `json:"column"`
	Values []byte `json:"values"`
	Range  bool   `json:"range,omitempty"`
}

// Field is a plan.Field.
type Field struct {
	Path   []string     `json:"path"`
	Type   types.Type   `json:"type"`
	AsSent bool         `json:"asSent,omitempty"`
	Listed types.Schema `json:"listed,omitempty"`
}

// Lookups is a tenant's lookups.
type Lookups struct {
	Entries map[string]map[string]string
	// Digest returns text that is equal only for equal entries.
	Digest func() string
}

// NewRequest asks for the output of a fragment of a plan that was made from the recipe and lookups.
func NewRequest(recipe *Recipe, lookups Lookups, root plan.Node, f *exec.Fragment) (Request, error) {
	fingerprint := f.Fingerprint()
	r := Request{
		Version: Version, Profiled: f.Profiled, InOrder: f.InOrder,
		Recipe: recipe, Node: slices.Index(nodesOf(root), f.Root), Fingerprint: fingerprint.Sum[:], Columns: f.Columns, Caching: f.Caching, Limits: f.Limits,
	}
	if fingerprint.UsesLookups {
		r.Lookups = lookups.Digest()
	}
	for _, rows := range f.Broadcasts {
		data, err := rows.AppendBinary(nil, nil)
		if err != nil {
			return Request{}, err
		}
		r.Broadcasts = append(r.Broadcasts, data)
	}
	for _, h := range f.Hints {
		data, err := h.Values.AppendBinary(nil, nil)
		if err != nil {
			return Request{}, err
		}
		r.Hints = append(r.Hints, Hint{h.Column, data, h.Range})
	}
	return r, nil
}

// NewColumnsRequest asks for the columns that a fragment scans, in a way that every release understands.
func NewColumnsRequest(f *exec.Fragment) Request {
	r := Request{Version: Version, Profiled: f.Profiled, InOrder: f.InOrder, Within: f.Within()}
	if limit, is := f.Root.(*plan.Limit); is {
		_, sorted := limit.Input.(*plan.Sort)
		r.InOrder = !sorted
	}
	for _, field := range f.Scan().Fields {
		r.Fields = append(r.Fields, Field{field.Path, field.Column.Type, field.AsSent, field.Listed})
	}
	return r
}

// Plain reports whether the request is for columns.
func (r *Request) Plain() bool { return r.Recipe == nil }

func nodesOf(root plan.Node) (nodes []plan.Node) {
	plan.Walk(root, func(node plan.Node) bool {
		nodes = append(nodes, node)
		return true
	})
	return nodes
}

// Fragment works out what a request asks for. Errors include ErrMismatch.
func (r *Request) Fragment(ctx context.Context, lookups Lookups) (*exec.Fragment, error) {
	if r.Plain() {
		return r.columns(), nil
	}
	if r.Version != Version || r.Lookups != "" && r.Lookups != lookups.Digest() {
		return nil, ErrMismatch
	}
	root, err := r.Recipe.plan(ctx, lookups.Entries)
	if err != nil {
		return nil, ErrMismatch
	}
	nodes := nodesOf(root)
	if r.Node < 0 || r.Node >= len(nodes) {
		return nil, ErrMismatch
	}
	f := &exec.Fragment{Root: nodes[r.Node], Columns: r.Columns, InOrder: r.InOrder, Profiled: r.Profiled, Caching: r.Caching, Limits: r.Limits}
	if f.Check() != nil {
		return nil, ErrMismatch
	}
	if fingerprint := f.Fingerprint(); !bytes.Equal(fingerprint.Sum[:], r.Fingerprint) {
		return nil, ErrMismatch
	}
	return f, r.addRows(f)
}

func (r *Request) addRows(f *exec.Fragment) error {
	joins, output := f.Joins(), f.Output()
	if len(joins) != len(r.Broadcasts) {
		return errDamaged
	}
	for i, join := range joins {
		var columns []types.Type
		for _, column := range join.Right.Columns() {
			columns = append(columns, column.Type)
		}
		rows, err := vector.DecodeBatch(nil, r.Broadcasts[i], columns)
		if err != nil {
			return err
		}
		f.Broadcasts = append(f.Broadcasts, rows)
	}
	for _, h := range r.Hints {
		if h.Column < 0 || h.Column >= len(output) {
			return errDamaged
		}
		values, err := vector.DecodeBatch(nil, h.Values, output[h.Column:][:1])
		if err != nil {
			return err
		}
		f.Hints = append(f.Hints, exec.Hint{Column: h.Column, Values: values, Range: h.Range})
	}
	return nil
}

func (r *Request) columns() *exec.Fragment {
	time := expr.NewColumn(types.TimeColumn, types.Timestamp)
	scan := &plan.Scan{
		Fields: []plan.Field{{Column: time, Path: []string{types.TimeColumn}}},
		Filter: expr.And(
			expr.Compare(expr.OpGreaterOrEqual, time, expr.Literal(time.Type, r.Within.Start)),
			expr.Compare(expr.OpLess, time, expr.Literal(time.Type, r.Within.End))),
	}
	f := &exec.Fragment{Root: scan, InOrder: r.InOrder, Profiled: r.Profiled}
	for _, field := range r.Fields {
		f.Columns = append(f.Columns, len(scan.Fields))
		scan.Fields = append(scan.Fields, plan.Field{Column: expr.NewColumn(field.Path[0], field.Type), Path: field.Path, AsSent: field.AsSent, Listed: field.Listed})
	}
	return f
}
