package metadata

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
)

// maxSettingChanges is how long each setting's history is.
const maxSettingChanges = 100

var settings = NewKind[json.RawMessage]("setting", 0)

// SettingKey names a small JSON value that operators change, and whose history is kept.
type SettingKey struct {
	Tenant Tenant
	Kind   string // without a slash
	Name   string // within the kind, such as a table's
}

func (k SettingKey) document() string { return k.Kind + "/" + k.Name }

// Audit says who changed a setting, and why.
type Audit struct {
	Author   string `json:"author"`
	Identity string `json:"identity"`
	Comment  string `json:"comment"`
	IP       string `json:"ip"`
}

// SettingChange is an entry in a setting's history.
type SettingChange struct {
	Name     string
	AtMillis int64
	Audit    Audit
	Value    json.RawMessage // null for a removal
}

// Setting returns a setting's value, or nil.
func (s *Snapshot) Setting(key SettingKey) json.RawMessage {
	if value := settings.Get(s, key.Tenant, key.document()); value != nil {
		return *value
	}
	return nil
}

// SettingNames lists the settings of a kind, in order.
func (s *Snapshot) SettingNames(tenant Tenant, kind string) (names []string) {
	for _, document := range settings.Names(s, tenant) {
		if text, found := strings.CutPrefix(document, kind+"/"); found {
			names = append(names, text)
		}
	}
	return names
}

// ChangeSetting stores what change makes of a setting's value. Nil stands for none.
func (c *Catalog) ChangeSetting(ctx context.Context, key SettingKey, audit Audit, change func(json.RawMessage) (json.RawMessage, error)) error {
	return c.write(ctx, func(w *writing) error {
		value, err := change(w.before.Setting(key))
		if err != nil {
			return err
		}
		w.putSetting(key, audit, value)
		return nil
	})
}

// PutSetting stores a setting's value. Nil stands for none. One write may put each setting once.
func (e Edit) PutSetting(key SettingKey, audit Audit, value json.RawMessage) {
	e.writing.putSetting(key, audit, value)
}

func (w *writing) putSetting(key SettingKey, audit Audit, value json.RawMessage) {
	settings.put(w, key.Tenant, key.document(), &value)
	w.exec(`INSERT INTO setting_changes VALUES ($1, $2, $3, $4, $5, $6)`, key.Tenant, key.Kind, key.Name, w.atMillis, asJSON(&audit), asJSON(&value))
	w.exec(`DELETE FROM setting_changes WHERE tenant = $1 AND kind = $2 AND name = $3 AND at_millis <= (
		SELECT at_millis FROM setting_changes WHERE tenant = $1 AND kind = $2 AND name = $3 ORDER BY at_millis DESC LIMIT 1 OFFSET $4)`,
		key.Tenant, key.Kind, key.Name, maxSettingChanges)
}

// SettingHistory lists a setting's latest changes within some time, newest first. Without a name, it lists its whole kind's.
func (c *Catalog) SettingHistory(ctx context.Context, key SettingKey, within chrono.Interval, limit int) (changes []SettingChange, err error) {
	var change SettingChange
	s := c.read(ctx)
	s.each(`SELECT name, at_millis, audit, body FROM setting_changes
		WHERE tenant = $1 AND kind = $2 AND (name = $3 OR $3 = '') AND at_millis >= $4 AND at_millis < $5 ORDER BY at_millis DESC LIMIT $6`,
		[]any{key.Tenant, key.Kind, key.Name, within.Start, within.End, limit}, func() { changes = append(changes, change) },
		&change.Name, &change.AtMillis, asJSON(&change.Audit), asJSON(&change.Value))
	return changes, s.err
}
