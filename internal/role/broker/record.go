package broker

import (
	"time"

	"github.com/ogham-db/ogham/internal/cluster/monitor"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/rule"
	"github.com/ogham-db/ogham/metadata"
)

// subject is what a query is about, as far as its record says.
type subject struct {
	table  string // the first that it names, or else a monitoring table
	system bool   // it names a system table
}

func (s *subject) saw(schema, name string) {
	switch {
	case schema == plan.SystemSchema || schema == plan.InformationSchema:
		s.system = true
	case schema == plan.DataSchema && (s.table == "" || metadata.IsMonitoring(name)):
		s.table = name
	}
}

// record notes a query that has ended. Those of system tables alone are left out, since tools poll them.
func (q *Query) record() {
	var about subject
	if seen := q.seen.Load(); seen != nil {
		seen.mu.Lock()
		about = seen.subject
		seen.mu.Unlock()
	}
	if about.system && about.table == "" {
		return
	}
	record := monitor.Query{
		Tenant: q.caller.Tenant, ID: q.ID, Identity: q.caller.Name, Language: "sql", Text: q.sql, Table: about.table,
		Started: q.started, Took: time.Since(q.started), Rows: q.rows.Load(),
	}
	if q.native != nil {
		record.Language, record.Text = "native", string(q.native[:min(len(q.native), monitor.MaxTextBytes)])
	}
	if failure := q.failure.Load(); failure != nil {
		record.Failure = *failure
	}
	if q.broker.config.Monitor != nil && q.mayHoldHidden() {
		if record.Text = rule.WithholdSQL(q.sql); record.Failure != nil {
			record.Failure = errs.New(errs.KindOf(record.Failure), "withheld, since there are rules that drop or mask")
		}
	}
	q.broker.config.Monitor.Query(record)
}

// mayHoldHidden reports whether the text may hold what a rule hides. Which table a faulty statement is for is not known.
func (q *Query) mayHoldHidden() bool {
	return q.sql != "" && rule.HidesSomewhere(q.broker.config.Catalog.Snapshot(), q.caller.Tenant) && rule.Writes(q.sql)
}

// listedSQL returns the text as sys.queries shows it.
func (q *Query) listedSQL() string {
	if q.mayHoldHidden() {
		return metadata.PublicSQL(rule.WithholdSQL(q.sql))
	}
	return metadata.PublicSQL(q.sql)
}

// refuse records a query that was too faulty to start, and returns why.
func (b *Broker) refuse(caller Caller, sql string, native []byte, err error) error {
	q := &Query{broker: b, caller: caller, sql: sql, native: native, started: time.Now()}
	q.failure.Store(&err)
	q.record()
	return err
}
