package metadata

import "context"

// maxRevisions is how many of one supervisor's changes are remembered.
const maxRevisions = 100

// Revision is a supervisor as one change left it.
type Revision struct {
	ID         string
	AtMillis   int64
	Supervisor *Supervisor // nil where it was terminated
}

func (w *writing) putSupervisor(n name, supervisor *Supervisor) {
	supervisors.put(w, n.tenant, n.text, supervisor)
	w.exec(`INSERT INTO supervisor_history VALUES ($1, $2, $3, $4)`, n.tenant, n.text, w.atMillis, asJSON(&supervisor))
	w.exec(`DELETE FROM supervisor_history WHERE tenant = $1 AND id = $2 AND at_millis NOT IN
		(SELECT at_millis FROM supervisor_history WHERE tenant = $1 AND id = $2 ORDER BY at_millis DESC LIMIT $3)`,
		n.tenant, n.text, maxRevisions)
}

// SupervisorHistory lists the changes to a supervisor, or to all if id is empty, newest first.
func (c *Catalog) SupervisorHistory(ctx context.Context, tenant Tenant, id string) (history []Revision, err error) {
	var r Revision
	s := c.read(ctx)
	s.each(`SELECT id, at_millis, body FROM supervisor_history WHERE tenant = $1 AND (id = $2 OR $2 = '') ORDER BY at_millis DESC`,
		[]any{tenant, id}, func() { history = append(history, r) }, &r.ID, &r.AtMillis, asJSON(&r.Supervisor))
	return history, s.err
}
