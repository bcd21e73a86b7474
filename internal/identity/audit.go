package identity

import (
	"context"
	"log/slog"
	"regexp"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

const maxAuditBytes = 2 << 10 // of an action, and of its detail

// Auditor records administrative changes in the catalog, and in the server's log, which no tenant can crowd out.
type Auditor struct {
	Catalog *metadata.Catalog
	Log     *slog.Logger
}

// Record notes how an attempt ended. Of a failure it keeps only the kind, since a message may quote a secret.
func (a Auditor) Record(ctx context.Context, who access.Principal, action, detail string, failure error) {
	entry := metadata.AuditEntry{
		Identity: who.Name, Action: action[:min(len(action), maxAuditBytes)], Detail: detail[:min(len(detail), maxAuditBytes)], Outcome: "ok",
	}
	if client := access.ClientOf(ctx); client.IsValid() {
		entry.Client = client.String()
	}
	if errs.KindOf(failure) == errs.Forbidden {
		entry.Outcome = "refused"
	} else if failure != nil {
		entry.Outcome = "failed"
	}
	if who.Credential.Kind != access.Fixed || !access.ClientOf(ctx).IsLoopback() { // one person on a laptop needs no such lines
		a.Log.Info("audit", "tenant", who.Tenant, "identity", entry.Identity, "client", entry.Client, "action", entry.Action, "detail", entry.Detail, "outcome", entry.Outcome)
	}
	if err := a.Catalog.AddAuditEntry(context.WithoutCancel(ctx), who.Tenant, entry); err != nil {
		a.Log.Error("cannot add to the audit trail", "tenant", who.Tenant, "identity", entry.Identity, "action", entry.Action, "error", err)
	}
}

// quoted matches names too, so that an apostrophe in one does not seem to begin a literal.
var quoted = regexp.MustCompile(`"(?:[^"]|"")*"|'(?:[^']|'')*'`)

// RecordCommand notes a statement, without its quoted text.
func (a Auditor) RecordCommand(ctx context.Context, who access.Principal, command sql.Command, failure error) {
	text := quoted.ReplaceAllStringFunc(sql.Format(&sql.Statement{Command: command}), func(found string) string {
		if found[0] == '"' {
			return found
		}
		return "'…'"
	})
	a.Record(ctx, who, "SQL", text, failure)
}
