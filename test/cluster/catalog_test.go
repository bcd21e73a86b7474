//go:build unix

package cluster

import (
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/metadata"
)

// audit has PostgreSQL itself note who begins each epoch, and who makes the writes that only the leading overlord may.
const audit = `
CREATE TABLE witnessed (number BIGSERIAL, what TEXT, who TEXT);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO witnessed (what, who) VALUES (TG_ARGV[0], current_setting('application_name')); RETURN NULL; END $$;
CREATE TRIGGER note AFTER INSERT OR UPDATE ON leaders FOR EACH ROW WHEN (lower(NEW.role) = 'overlord') EXECUTE FUNCTION note('leads');
CREATE TRIGGER note AFTER INSERT OR UPDATE ON documents FOR EACH ROW WHEN (NEW.kind = 'assignment') EXECUTE FUNCTION note('assigns');
CREATE TRIGGER note AFTER INSERT ON tasks FOR EACH ROW EXECUTE FUNCTION note('adds a task')`

// witness reads the catalog behind the cluster's back.
type witness struct {
	*cluster
	db *sql.DB
}

func (c *cluster) watchCatalog() witness {
	db, err := sql.Open("pgx", c.catalogURL)
	c.check(err)
	c.Cleanup(func() { db.Close() })
	_, err = db.ExecContext(c.Context(), audit)
	c.check(err)
	_, err = db.ExecContext(c.Context(), `INSERT INTO witnessed (what, who) VALUES ('leads', $1)`, c.leader(discovery.Overlord).Name)
	c.check(err)
	return witness{c, db}
}

// followCommits tells the ledger how far a table's topic is committed. The step numbered n is at the offset n-1.
func (w witness) followCommits(l *ledger, table string) {
	const query = `SELECT offsets FROM streams s JOIN tables t ON t.id = s.table_id WHERE t.name = $1 AND s.name <> 'push'`
	for ; w.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
		var text []byte
		var offsets metadata.Offsets
		if w.db.QueryRowContext(w.Context(), query, table).Scan(&text) != nil {
			continue // there is no commit yet, or PostgreSQL is away
		}
		if err := json.Unmarshal(text, &offsets); err != nil {
			w.Error(err)
			return
		}
		for partition, next := range offsets {
			l.commit(lane{table, string(partition)}, int64(next.Offset))
		}
	}
}

func (w witness) count(query string) (n int) {
	w.Helper()
	w.check(w.db.QueryRowContext(w.Context(), query).Scan(&n))
	return n
}

func (w witness) checkDeposedLeaders() {
	w.Helper()
	const (
		writes = `SELECT COUNT(*) FROM witnessed a WHERE what <> 'leads' AND who `
		leader = ` (SELECT who FROM witnessed WHERE what = 'leads' AND number < a.number ORDER BY number DESC LIMIT 1)`
	)
	if rightful, deposed := w.count(writes+"="+leader), w.count(writes+"<>"+leader); deposed > 0 || rightful == 0 {
		w.Errorf("the leading overlords made %d writes, and deposed ones %d", rightful, deposed)
	}
}

func (w witness) awaitCompaction() {
	w.Helper()
	w.await(func() error {
		if w.count(`SELECT COUNT(*) FROM compactions`) == 0 {
			return errors.New("nothing was compacted")
		}
		return nil
	})
}
