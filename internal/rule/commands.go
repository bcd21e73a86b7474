package rule

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/command"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

const maxStatementBytes = 64 << 10

// Commands does the statements about rules. All need access.Admin.
type Commands struct {
	Book    *Book
	Queries Queries
}

// Queries is a broker as rules see it. Its queries take no turn, and are not recorded.
type Queries interface {
	Ask(ctx context.Context, who access.Principal, text string) (types.Schema, [][]any, error)
	Tables(ctx context.Context, who access.Principal) ([]string, error)
}

var listColumns = types.Schema{
	{Name: "name", Type: types.String}, {Name: "table", Type: types.String}, {Name: "action", Type: types.String},
	{Name: "matched", Type: types.Long}, {Name: "failed", Type: types.Long}, {Name: "last_matched", Type: types.String},
	{Name: "problem", Type: types.String}, {Name: "statement", Type: types.String},
}

// Offer adds the statements to a server's commands.
func (c Commands) Offer(set *command.Set) {
	command.Offer(set, access.Admin, command.Outcome, c.create)
	command.Offer(set, access.Admin, command.Outcome, c.drop)
	command.Offer(set, access.Admin, command.Outcome, c.telemetry)
	command.Offer(set, access.Admin, listColumns, c.show)
	command.Offer(set, access.Admin, trialColumns, c.showTrial)
}

// check returns a statement as a rule, or says what is wrong with it.
func check(snapshot *metadata.Snapshot, who access.Principal, given *sql.CreateRule) (r *Rule, err error) {
	plain := *given
	plain.OrReplace = false
	r = &Rule{
		ID: metadata.NewID(), Name: given.Name, Table: given.Like, Like: given.Table == nil, Action: given.Action,
		Statement: sql.Format(&sql.Statement{Command: &plain}), CreatedBy: who.Name,
	}
	if !r.Like {
		if r.Table, err = binder.BindTableName(given.Table); err != nil {
			return nil, err
		}
		err = spec.CheckName("table name", r.Table)
	}
	switch err := cmp.Or(err, spec.CheckName("rule's name", r.Name)); {
	case err != nil:
		return nil, err
	case len(r.Statement) > maxStatementBytes:
		return nil, errs.New(errs.ResourceLimit, "a rule may have at most %d KB", maxStatementBytes>>10)
	case !r.Like && metadata.ExternalTables.Get(snapshot, who.Tenant, r.Table) != nil:
		return nil, errs.Invalid("[%s] is an external table, whose rows are not ingested", r.Table)
	case !r.Like && r.Action.Observes() && isEntityTable(r.Table):
		return nil, errs.Invalid("the table [%s] is what such rules write", r.Table)
	}
	return r, compile(snapshot, who.Tenant, pipeline.Rule{Statement: r.Statement}).Err()
}

func (c Commands) create(ctx context.Context, who access.Principal, given *sql.CreateRule) (command.Rows, error) {
	return command.Did("created the rule " + given.Name), c.add(ctx, who, given.OrReplace, given)
}

// add creates some rules in one write.
func (c Commands) add(ctx context.Context, who access.Principal, replace bool, given ...*sql.CreateRule) error {
	catalog := c.Book.catalog
	var added []*Rule
	for _, create := range given {
		r, err := check(catalog.Current(ctx), who, create)
		if err == nil && r.Action.Observes() {
			err = ensureEntityTables(ctx, catalog, c.Queries, who)
		}
		if err != nil {
			return err
		}
		added = append(added, r)
	}
	return catalog.Edit(ctx, func(e metadata.Edit) (err error) {
		if keyOf(e.Before, who.Tenant) == nil {
			err = hashKeys.Put(e, who.Tenant, hashKeyName, &hashKey{[]byte(rand.Text())})
		}
		for _, r := range added {
			if r.CreatedMillis = e.AtMillis; !replace && rules.Get(e.Before, who.Tenant, r.Name) != nil {
				return errs.New(errs.Conflict, "the rule [%s] already exists; use CREATE OR REPLACE", r.Name)
			}
			err = cmp.Or(err, put(e, who.Tenant, r.Name, r))
		}
		return err
	})
}

// put replaces or, with nil, removes a rule, and forgets what it has done.
func put(e metadata.Edit, tenant metadata.Tenant, name string, r *Rule) error {
	return cmp.Or(rules.Put(e, tenant, name, r), counts.Put(e, tenant, name, nil), progresses.Put(e, tenant, name, nil))
}

func (c Commands) drop(ctx context.Context, who access.Principal, given *sql.DropRule) (command.Rows, error) {
	err := c.Book.catalog.Edit(ctx, func(e metadata.Edit) error {
		if rules.Get(e.Before, who.Tenant, given.Name) == nil {
			return errs.New(errs.NotFound, "there is no rule [%s]%s", given.Name, errs.Suggest(given.Name, rules.Names(e.Before, who.Tenant)))
		}
		return put(e, who.Tenant, given.Name, nil)
	})
	if given.IfExists && errs.KindOf(err) == errs.NotFound {
		return command.Did(err.Error()), nil
	}
	return command.Did("dropped the rule " + given.Name), err
}

// Listed is a rule as the API shows it.
type Listed struct {
	Name          string `json:"name"`
	Table         string `json:"table"`
	Like          bool   `json:"like"`
	Action        string `json:"action"`
	Statement     string `json:"statement"`
	CreatedBy     string `json:"createdBy"`
	CreatedAt     string `json:"createdAt"`
	Matched       int64  `json:"matched"`
	Failed        int64  `json:"failed"`
	LastMatchedAt string `json:"lastMatchedAt,omitempty"`
	Problem       string `json:"problem,omitempty"`
}

// List returns a tenant's rules by name. Other servers' counts may be a few seconds old.
func (c Commands) List(ctx context.Context, tenant metadata.Tenant) []Listed {
	_ = c.Book.save(ctx) // while the catalog is down, the counts are those last saved
	snapshot, listed := c.Book.catalog.Current(ctx), []Listed{}
	for _, r := range rules.List(snapshot, tenant) {
		done := countsOf(snapshot, tenant, r.Name)
		l := Listed{
			Name: r.Name, Table: r.Table, Like: r.Like, Action: strings.ToLower(string(r.Action)), Statement: r.Statement,
			CreatedBy: r.CreatedBy, CreatedAt: chrono.FormatISO(r.CreatedMillis), Matched: done.Matched, Failed: done.Failed,
		}
		if done.LastMatchedMillis > 0 {
			l.LastMatchedAt = chrono.FormatISO(done.LastMatchedMillis)
		}
		if err := compile(snapshot, tenant, pipeline.Rule{Statement: r.Statement}).Err(); err != nil {
			l.Problem = err.Error()
		} else if p := progresses.Get(snapshot, tenant, r.Name); p != nil {
			l.Problem = p.Problem
		}
		listed = append(listed, l)
	}
	return listed
}

func (c Commands) show(ctx context.Context, who access.Principal, _ *sql.ShowRules) (rows command.Rows, _ error) {
	for _, l := range c.List(ctx, who.Tenant) {
		rows = append(rows, []any{l.Name, l.Table, l.Action, l.Matched, l.Failed, unlessEmpty(l.LastMatchedAt), unlessEmpty(l.Problem), l.Statement})
	}
	return rows, nil
}

func unlessEmpty(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// Hash returns what a tenant's rules replace a text with, so that its rows can be found.
func (c Commands) Hash(ctx context.Context, tenant metadata.Tenant, text string) (string, error) {
	key := keyOf(c.Book.catalog.Current(ctx), tenant)
	if key == nil {
		return "", errs.New(errs.NotFound, "nothing has been hashed, since there has been no rule")
	}
	hasher := pipeline.NewHasher(key)
	return hasher.Hash(text), nil
}
