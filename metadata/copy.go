package metadata

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// ownTables describe a database and its servers rather than what it holds, so a copy leaves them alone.
var ownTables = []string{"format", "identity", "leaders", "recent_writes"}

// CheckUnused fails with errs.Conflict if the catalog holds anything that a copy into it would destroy.
func (c *Catalog) CheckUnused(ctx context.Context) error { return c.read(ctx).checkUnused() }

func (s *statements) checkUnused() error {
	if s.row(`SELECT 1 FROM tables UNION ALL SELECT 1 FROM documents UNION ALL SELECT 1 FROM tasks UNION ALL SELECT 1 FROM dashboards LIMIT 1`, nil, new(int)) {
		return errs.New(errs.Conflict, "the cluster's catalog already has tables, tasks or settings: give it an empty database")
	}
	return s.err
}

// CopyFrom fills an unused catalog from an embedded one that nobody is writing, in one transaction.
// No server may be using either, and all pushes must have been published.
func (c *Catalog) CopyFrom(ctx context.Context, source *Catalog) error {
	tx, err := c.db.BeginTx(ctx, nil)
	if err != nil {
		return unavailable(err)
	}
	defer rollBack(tx)
	from, to := source.read(ctx), &statements{ctx: ctx, on: tx}
	to.exec(`UPDATE catalog SET sequence = sequence`) // keeps other writers out
	if err := to.checkUnused(); err != nil {
		return err
	}
	copyTables(from, to, from)
	// These offsets are in local logs, and would skip the first pushes of the cluster's own.
	if to.exec(`DELETE FROM streams WHERE name = $1`, PushStream); to.err != nil {
		return to.err
	}
	return c.options.commit(tx)
}

// copyTables takes the names of tables and columns from whichever of the two is embedded.
func copyTables(from, to, embedded *statements) {
	for _, table := range embedded.texts(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid`) {
		if !slices.Contains(ownTables, table) {
			copyTable(from, to, embedded, table)
		}
	}
	to.fail(from.err)
}

func copyTable(from, to, embedded *statements, table string) {
	columns := embedded.texts(`SELECT name FROM pragma_table_info($1) ORDER BY cid`, table)
	values, destinations, places := make([]any, len(columns)), make([]any, len(columns)), make([]string, len(columns))
	for i := range columns {
		destinations[i], places[i] = &values[i], "$"+strconv.Itoa(i+1)
	}
	quoted, names := `"`+table+`"`, `"`+strings.Join(columns, `", "`)+`"`
	insert := `INSERT INTO ` + quoted + ` (` + names + `) VALUES (` + strings.Join(places, ", ") + `)`
	to.exec(`DELETE FROM ` + quoted)
	from.each(`SELECT `+names+` FROM `+quoted, nil, func() { to.exec(insert, values...) }, destinations...)
}

func (s *statements) texts(query string, args ...any) (texts []string) {
	var text string
	s.each(query, args, func() { texts = append(texts, text) }, &text)
	return texts
}
