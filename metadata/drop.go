package metadata

import (
	"encoding/json"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

// drops holds, by table id, what the last DROP TABLE took besides rows.
var drops = NewKind[dropped]("dropped table", 0)

type dropped struct {
	AtMillis   int64                      `json:"atMillis"`
	Definition *spec.Definition           `json:"definition,omitempty"`
	Settings   map[string]json.RawMessage `json:"settings,omitempty"` // by kind
}

// Truncate is Catalog.Drop for a table that stays, with its columns. Publish its live rows first.
func (e Edit) Truncate(table *Table) {
	e.writing.empty(table)
	e.writing.noteAlteredKeeping(table, table.Schema)
}

// DropTable is Catalog.Drop that also takes the table's definition and its settings of some kinds, so that the name
// starts afresh. Restore brings them back. Publish its live rows first.
func (e Edit) DropTable(table *Table, audit Audit, settingKinds ...string) {
	w, taken := e.writing, dropped{e.AtMillis, table.Definition, map[string]json.RawMessage{}}
	w.empty(table)
	w.define(table, nil)
	for _, kind := range settingKinds {
		key := SettingKey{table.Tenant, kind, table.Name}
		if value := e.Before.Setting(key); value != nil {
			taken.Settings[kind] = value
			w.putSetting(key, audit, nil)
		}
	}
	drops.put(w, table.Tenant, string(table.ID), &taken)
}

// empty also fails the overwrites under way, which could bring back rows that they had read.
func (w *writing) empty(table *Table) {
	w.drop(table)
	w.noteOverwrite(table, []chrono.Interval{chrono.Eternity})
}

// CloneWhole is Catalog.Clone with the source's rejects too.
func (e Edit) CloneWhole(source, target *Table) error {
	if target.Exists() {
		return errs.New(errs.Conflict, "the table [%s] already exists", target.Name)
	}
	e.writing.clone(source, target, e.writing.spans(source, `state = $3`, used))
	return nil
}

// undoDrop gives a table that is restored to a time before its drop what it has not been given anew.
func (w *writing) undoDrop(table *Table, asOfMillis int64, wanted []span) error {
	taken := drops.Get(w.before, table.Tenant, string(table.ID))
	if taken == nil || taken.AtMillis <= asOfMillis {
		return nil
	}
	if d := taken.Definition; d != nil && table.Definition == nil && d.SinceMillis <= asOfMillis {
		if d.Keyed() && slices.ContainsFunc(wanted, func(s span) bool { return !s.rejects && s.AddedMillis > taken.AtMillis }) {
			return errs.New(errs.Conflict, "[%s] had a primary key, and has taken rows without it since it was dropped, so it cannot be restored", table.Name)
		}
		w.exec(`UPDATE tables SET definition = $1, changed = $2 WHERE tenant = $3 AND id = $4`, asJSON(&d), w.sequence, table.Tenant, table.ID)
	}
	for kind, value := range taken.Settings {
		if key := (SettingKey{table.Tenant, kind, table.Name}); w.before.Setting(key) == nil {
			w.putSetting(key, Audit{Comment: "restored with the table"}, value)
		}
	}
	return nil
}
