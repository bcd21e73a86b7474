package server

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

func TestStartRefuses(t *testing.T) {
	h := start(t, Config{})
	_, err := Start(t.Context(), Config{DataDir: h.config.DataDir, Listen: "127.0.0.1:0"})
	h.want(errs.KindOf(err), errs.Conflict)
	h.ok("GET /status/ready", "")
}

func TestAdminToken(t *testing.T) {
	h := start(t, Config{AdminToken: "secret"})
	h.want(h.call("GET /status", "").status, 401)
	h.want(h.ok("GET /status", "", "Authorization", "Bearer secret").at("version"), "37.0.0")
}

func TestSpillFolderIsEmptiedAtStart(t *testing.T) {
	h := start(t, Config{})
	h.want(os.WriteFile(filepath.Join(h.spillDir, "left over"), nil, 0o600), nil)
	entries, err := os.ReadDir(h.restart().spillDir)
	h.want([]any{len(entries), err}, []any{0, nil})
}

func TestLookups(t *testing.T) {
	const path = "/druid/coordinator/v1/lookups/config/__default/codes"
	h := start(t, Config{})
	h.ok("POST "+path, `{"version":"1","lookupExtractorFactory":{"type":"map","map":{"a":"x","b":2}}}`)
	h.want(h.call("POST "+path, `{"version":"1","lookupExtractorFactory":{"type":"map","map":{}}}`).status, 400)
	h.wantText(h.call("POST "+path, `{"version":"2","lookupExtractorFactory":{"type":"loadingLookup"}}`).body, "[loadingLookup]")
	h = h.restart()
	h.want(h.catalog.Snapshot().Lookup(metadata.DefaultTenant, "codes").Entries, map[string]string{"a": "x", "b": "2"})
	h.ok("DELETE "+path, "")
	h.want(h.call("GET "+path, "").status, 404)
}

func TestALoanOutlivesItsTable(t *testing.T) {
	h := start(t, Config{})
	h.finish(h.submit(task(events("1:a"), "", "")), "SUCCESS")
	historicals, _ := h.historicals.All()
	assigned := func() any {
		return len(h.inventory.All()[0].Holdings)
	}
	h.eventually(assigned, "1")
	loan, err := historicals[0].Client.Lend(t.Context(), h.catalog.Snapshot().Table(metadata.DefaultTenant, "t").Segments)
	h.want(err, nil)
	defer loan.Release()
	h.ok("DELETE /druid/coordinator/v1/datasources/t", "")
	h.eventually(assigned, "0")
	h.want(h.column(loan.Readers[0], "k"), []any{"a"})
}
