// Package nrql reads New Relic's query language into the same tree as package sql. What it cannot give
// New Relic's meaning is refused by name.
//
// Parsing gives a small tree of its own. Lowering waits until the query is bound, since buckets depend on the
// clock, and an attribute on the columns that its table has. Inside the package a mistake in the query is raised
// as a panic of type abort, which the exported functions turn into an error.
package nrql

import (
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// Parse reads one query, optionally after EXPLAIN. Its errors are of the same kinds as those of sql.Parse.
func Parse(text string) (_ *sql.Statement, err error) {
	defer catch(&err)
	q, explain := newParser(text).statement()
	late := &sql.Late{At: q.At, Text: text, Lower: func(c sql.Circumstances) (_ *sql.Query, err error) {
		defer catch(&err)
		return lower(q, c).Query, nil
	}}
	return &sql.Statement{At: q.At, Explain: explain, Query: &sql.Query{At: q.At, Body: late}}, nil
}

// ParseExpr reads a condition, which may start with WHERE, or any other expression of one event. Attributes are
// found in the schema as in a table; if that is nil, each is the column of its whole name.
func ParseExpr(text string, schema types.Schema) (_ sql.Expr, err error) {
	defer catch(&err)
	p := newParser(text)
	p.accept("WHERE")
	e := p.expr()
	if p.peek().kind != endToken {
		p.expected("the end of the expression")
	}
	s := &scope{lowering: new(lowering), zone: chrono.UTC, source: &table{schema: schema, open: schema == nil}}
	return s.expr(e), nil
}

// Shape names the columns of a query's result, in their order. No name repeats.
type Shape struct {
	// Time is the column of a bucket's start or an event's time, or "" if there is none.
	Time   string
	Facets []string
	// Values leaves out what * stands for.
	Values []string
	// Previous has, under COMPARE WITH, the earlier counterpart of each value.
	Previous []string
}

// Describe checks a query as far as it can without its tables, and tells what the result's columns are.
func Describe(text string) (_ Shape, err error) {
	defer catch(&err)
	q, _ := newParser(text).statement()
	return lower(q, sql.Circumstances{NowMillis: time.Now().UnixMilli(), Columns: func(*sql.Table) types.Schema { return nil }}).Shape, nil
}

type abort struct{ err error }

func catch(err *error) {
	if raised := recover(); raised != nil {
		mistake, isOurs := raised.(abort)
		if !isOurs {
			panic(raised)
		}
		*err = mistake.err
	}
}

func check(at sql.Node, err error) {
	if err != nil {
		panic(abort{errs.At(at.Pos(), err)})
	}
}

func invalid(at sql.Node, format string, args ...any) { check(at, errs.Invalid(format, args...)) }

func refuse(at sql.Node, what string) {
	check(at, errs.New(errs.Unsupported, "%s is not supported in the NRQL dialect", what))
}
