package metadata

import (
	"cmp"
	"context"
	"math"
)

// maxIncidents is how many of each tenant's newest incidents are kept, beside any that are open.
const maxIncidents = 50_000

// Incident is a row of a tenant's history of incidents, which no snapshot holds. Package alert gives Body its meaning.
type Incident struct {
	ID, Alert    string
	OpenedMillis int64
	Open         bool
	Body         string
}

// PutIncidents adds or replaces incidents, and forgets the oldest.
func (e Edit) PutIncidents(tenant Tenant, incidents []Incident) {
	for _, i := range incidents {
		state := "closed"
		if i.Open {
			state = "open"
		}
		e.writing.exec(`INSERT INTO incidents VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (tenant, id) DO UPDATE SET state = excluded.state, body = excluded.body`, tenant, i.ID, i.Alert, i.OpenedMillis, state, i.Body)
	}
	if len(incidents) > 0 {
		e.writing.exec(`DELETE FROM incidents WHERE tenant = $1 AND state = 'closed' AND opened_millis <
			(SELECT opened_millis FROM incidents WHERE tenant = $1 ORDER BY opened_millis DESC LIMIT 1 OFFSET $2)`, tenant, maxIncidents)
	}
}

// IncidentFilter chooses incidents. Its zero value chooses all.
type IncidentFilter struct {
	Alert        string
	OnlyOpen     bool
	BeforeMillis int64
}

// EachIncident visits the bodies of a tenant's incidents, newest first.
func (c *Catalog) EachIncident(ctx context.Context, tenant Tenant, filter IncidentFilter, visit func(body string)) error {
	query, args := `SELECT body FROM incidents WHERE tenant = $1 AND opened_millis < $2`, []any{tenant, cmp.Or(filter.BeforeMillis, math.MaxInt64)}
	if filter.Alert != "" {
		query, args = query+` AND alert = $3`, append(args, filter.Alert)
	}
	if filter.OnlyOpen {
		query += ` AND state = 'open'`
	}
	var body string
	s := c.read(ctx)
	s.each(query+` ORDER BY opened_millis DESC, id`, args, func() { visit(body) }, &body)
	return s.err
}

// Notice is a message in a receiver's outbox. Package alert gives Body its meaning.
type Notice struct {
	Receiver, ID string
	Body         string
}

// AddNotices appends to outboxes.
func (e Edit) AddNotices(tenant Tenant, notices []Notice) {
	for place, n := range notices {
		e.writing.exec(`INSERT INTO notices VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`, tenant, n.Receiver, n.ID, e.writing.sequence, place, n.Body)
	}
}

// RemoveNotices takes notices out of their outboxes.
func (e Edit) RemoveNotices(tenant Tenant, notices []Notice) {
	for _, n := range notices {
		e.writing.exec(`DELETE FROM notices WHERE tenant = $1 AND receiver = $2 AND id = $3`, tenant, n.Receiver, n.ID)
	}
}

// EmptyOutbox removes all of a receiver's notices.
func (e Edit) EmptyOutbox(tenant Tenant, receiver string) {
	e.writing.exec(`DELETE FROM notices WHERE tenant = $1 AND receiver = $2`, tenant, receiver)
}

// Outbox returns at most limit of a receiver's notices, oldest first, and how many it has in all.
func (c *Catalog) Outbox(ctx context.Context, tenant Tenant, receiver string, limit int) (notices []Notice, waiting int, err error) {
	s, n := c.read(ctx), Notice{Receiver: receiver}
	s.each(`SELECT id, body FROM notices WHERE tenant = $1 AND receiver = $2 ORDER BY sequence, place LIMIT $3`, []any{tenant, receiver, limit},
		func() { notices = append(notices, n) }, &n.ID, &n.Body)
	if waiting = len(notices); waiting == limit {
		s.row(`SELECT COUNT(*) FROM notices WHERE tenant = $1 AND receiver = $2`, []any{tenant, receiver}, &waiting)
	}
	return notices, waiting, s.err
}
