package metadata

import (
	"context"
	"database/sql"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// dialect is all that differs between databases' schemas.
type dialect struct {
	key   string // text that compares byte by byte
	bytes string
	lock  string // makes other processes wait until the transaction ends
}

var sqliteDialect = dialect{key: "TEXT", bytes: "BLOB", lock: "SELECT 1"} // every transaction locks the file

// migrations[n] takes the catalog from format version n to n+1. A released entry never changes.
var migrations = [][]string{{
	`CREATE TABLE catalog (
		sequence BIGINT NOT NULL, at_millis BIGINT NOT NULL,
		purged_sequence BIGINT NOT NULL, swept_millis BIGINT NOT NULL)`,
	`INSERT INTO catalog VALUES (0, 0, 0, 0)`,
	`CREATE TABLE recent_writes (slot BIGINT PRIMARY KEY, sequence BIGINT NOT NULL, id {key} NOT NULL)`,
	`CREATE TABLE identity (id {key} NOT NULL)`,
	`CREATE TABLE leaders (role {key} PRIMARY KEY, epoch BIGINT NOT NULL)`,

	`CREATE TABLE tables (
		tenant {key} NOT NULL, id {key} NOT NULL, name {key} NOT NULL, changed BIGINT NOT NULL,
		PRIMARY KEY (tenant, id), UNIQUE (tenant, name))`,
	`CREATE INDEX tables_changed ON tables (changed)`,
	// Schemas and ingestions, each stored once under its hash.
	`CREATE TABLE interned (tenant {key} NOT NULL, id {key} NOT NULL, body TEXT NOT NULL, PRIMARY KEY (tenant, id))`,

	// A row is one span of commits during which a table showed certain time ranges of a file.
	`CREATE TABLE segments (
		tenant {key} NOT NULL, table_id {key} NOT NULL, id {key} NOT NULL, since BIGINT NOT NULL,
		state {key} NOT NULL, changed BIGINT NOT NULL, removed_millis BIGINT,
		rejects BIGINT NOT NULL, added BIGINT NOT NULL, added_millis BIGINT NOT NULL, number BIGINT NOT NULL,
		start_millis BIGINT NOT NULL, end_millis BIGINT NOT NULL, visible TEXT NOT NULL, visible_rows BIGINT NOT NULL,
		file_key {key} NOT NULL, size_bytes BIGINT NOT NULL, schema_id {key} NOT NULL, summary TEXT NOT NULL,
		ingestion_id {key} NOT NULL, since_millis BIGINT NOT NULL, streamed BIGINT NOT NULL,
		PRIMARY KEY (tenant, table_id, id, since))`,
	`CREATE INDEX segments_changed ON segments (changed)`,
	`CREATE INDEX segments_removed ON segments (removed_millis)`,
	`CREATE INDEX segments_file ON segments (file_key)`,
	`CREATE TABLE overwrites (
		tenant {key} NOT NULL, table_id {key} NOT NULL, sequence BIGINT NOT NULL, at_millis BIGINT NOT NULL,
		intervals TEXT NOT NULL, PRIMARY KEY (tenant, table_id, sequence))`,
	`CREATE TABLE compactions (
		tenant {key} NOT NULL, table_id {key} NOT NULL, sequence BIGINT NOT NULL, at_millis BIGINT NOT NULL,
		intervals TEXT NOT NULL, inputs BIGINT NOT NULL, outputs BIGINT NOT NULL, PRIMARY KEY (tenant, table_id, sequence))`,
	`CREATE TABLE kills (tenant {key} NOT NULL, table_id {key} NOT NULL, until_millis BIGINT NOT NULL, PRIMARY KEY (tenant, table_id))`,

	`CREATE TABLE streams (
		tenant {key} NOT NULL, table_id {key} NOT NULL, name {key} NOT NULL, offsets TEXT NOT NULL, changed BIGINT NOT NULL,
		PRIMARY KEY (tenant, table_id, name))`,
	`CREATE INDEX streams_changed ON streams (changed)`,
	`CREATE TABLE receipts (
		tenant {key} NOT NULL, table_id {key} NOT NULL, id {key} NOT NULL, arrival_millis BIGINT NOT NULL,
		digest BIGINT NOT NULL, accepted BIGINT NOT NULL, rejected BIGINT NOT NULL,
		PRIMARY KEY (tenant, table_id, id))`,
	`CREATE INDEX receipts_arrival ON receipts (arrival_millis)`,

	`CREATE TABLE tasks (
		tenant {key} NOT NULL, id {key} NOT NULL, type {key} NOT NULL, table_name {key} NOT NULL, state {key} NOT NULL,
		created_millis BIGINT NOT NULL, started_millis BIGINT NOT NULL, finished_millis BIGINT NOT NULL,
		worker TEXT NOT NULL, failure TEXT NOT NULL, report TEXT NOT NULL, retries BIGINT NOT NULL, PRIMARY KEY (tenant, id))`,
	`CREATE INDEX tasks_state ON tasks (state, created_millis)`,
	`CREATE TABLE task_specs (tenant {key} NOT NULL, id {key} NOT NULL, spec {bytes} NOT NULL, PRIMARY KEY (tenant, id))`,

	`CREATE TABLE supervisor_history (
		tenant {key} NOT NULL, id {key} NOT NULL, at_millis BIGINT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (tenant, id, at_millis))`,

	// Supervisors and lookups. A deleted one keeps its row, with a null body, so that followers see it go.
	`CREATE TABLE documents (
		tenant {key} NOT NULL, kind {key} NOT NULL, name {key} NOT NULL, body TEXT NOT NULL, changed BIGINT NOT NULL,
		PRIMARY KEY (tenant, kind, name))`,
	`CREATE INDEX documents_changed ON documents (changed)`,
	`CREATE TABLE dashboards (tenant {key} NOT NULL, name {key} NOT NULL, body TEXT NOT NULL, PRIMARY KEY (tenant, name))`,
	`CREATE TABLE setting_changes (
		tenant {key} NOT NULL, kind {key} NOT NULL, name {key} NOT NULL, at_millis BIGINT NOT NULL,
		audit TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (tenant, kind, name, at_millis))`,
}, {
	`ALTER TABLE tables ADD COLUMN definition TEXT NOT NULL DEFAULT 'null'`,
}, {
	`ALTER TABLE segments ADD COLUMN deletions_key {key} NOT NULL DEFAULT ''`,
	`ALTER TABLE segments ADD COLUMN deletions TEXT NOT NULL DEFAULT 'null'`,
	`CREATE INDEX segments_deletions ON segments (deletions_key)`,
	`ALTER TABLE overwrites ADD COLUMN deletes BIGINT NOT NULL DEFAULT 0`,
	`CREATE TABLE alterations (
		tenant {key} NOT NULL, table_id {key} NOT NULL, changed BIGINT NOT NULL,
		altered BIGINT NOT NULL, loaded BIGINT NOT NULL, schema_id {key} NOT NULL, PRIMARY KEY (tenant, table_id))`,
	`CREATE INDEX alterations_changed ON alterations (changed)`,
}, {
	// Files that a purge has deleted, and that so must never be committed.
	`CREATE TABLE condemned (file_key {key} PRIMARY KEY, at_millis BIGINT NOT NULL)`,
}, {
	`CREATE TABLE audit (
		tenant {key} NOT NULL, number BIGINT NOT NULL, at_millis BIGINT NOT NULL, identity TEXT NOT NULL, client TEXT NOT NULL,
		action TEXT NOT NULL, detail TEXT NOT NULL, outcome TEXT NOT NULL, PRIMARY KEY (tenant, number))`,
}, {
	`CREATE TABLE incidents (
		tenant {key} NOT NULL, id {key} NOT NULL, alert {key} NOT NULL, opened_millis BIGINT NOT NULL, state {key} NOT NULL,
		body TEXT NOT NULL, PRIMARY KEY (tenant, id))`,
	`CREATE INDEX incidents_opened ON incidents (tenant, opened_millis)`,
	`CREATE TABLE notices (
		tenant {key} NOT NULL, receiver {key} NOT NULL, id {key} NOT NULL, sequence BIGINT NOT NULL, place BIGINT NOT NULL,
		body TEXT NOT NULL, PRIMARY KEY (tenant, receiver, id))`,
	`CREATE INDEX notices_order ON notices (tenant, receiver, sequence, place)`,
}, {
	`CREATE TABLE tenant_usage (
		tenant {key} NOT NULL, start_millis BIGINT NOT NULL, period_millis BIGINT NOT NULL, measure {key} NOT NULL, amount BIGINT NOT NULL,
		PRIMARY KEY (tenant, start_millis, period_millis, measure))`,
}}

func migrate(ctx context.Context, db *sql.DB, d dialect) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return unavailable(err)
	}
	defer rollBack(tx)
	s := &statements{ctx: ctx, on: tx}
	s.exec(d.lock)
	s.exec(`CREATE TABLE IF NOT EXISTS format (version BIGINT PRIMARY KEY)`)
	var version int
	s.row(`SELECT COALESCE(MAX(version), 0) FROM format`, nil, &version)
	if version > len(migrations) {
		return errs.New(errs.Unsupported, "its format is version %d, and this release reads up to version %d; use a newer release",
			version, len(migrations))
	}
	columnTypes := strings.NewReplacer("{key}", d.key, "{bytes}", d.bytes)
	for ; version < len(migrations); version++ {
		s.exec(`INSERT INTO format VALUES ($1)`, version+1)
		for _, statement := range migrations[version] {
			s.exec(columnTypes.Replace(statement))
		}
	}
	if s.err != nil {
		return s.err
	}
	return unavailable(tx.Commit())
}
