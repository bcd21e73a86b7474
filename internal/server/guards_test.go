package server

import "testing"

func TestRenameKeepsRulesThatHide(t *testing.T) {
	h := start(t, Config{})
	h.rows("CREATE RULE everywhere ON LIKE '%' DROP ATTRIBUTES password")
	h.rows("CREATE RULE derived ON t SET n = 1")
	h.rows("CREATE RULE names ON t MASK k WHERE k <> 'open'")
	h.ok(push, events("1:a"))
	h.wantFailure("ALTER TABLE t RENAME TO u", "the rule [names] is on [t], and would not hold under the name [u]")
	h.rows("CREATE RULE again ON u MASK k WHERE k = 'other'")
	h.wantFailure("ALTER TABLE t RENAME TO u", "the rule [names]")
	h.rows("CREATE OR REPLACE RULE again ON LIKE 'u%' mask k where k <> 'open'")
	h.rows("ALTER TABLE t RENAME TO u")
	h.ok("POST /api/v1/tables/u/events", events("1:b"))
	h.want(h.rows("SELECT k FROM u"), "[[***] [***]]")
}

func TestRenameKeepsRowFilters(t *testing.T) {
	h := start(t, Config{})
	h.ok(push, events("1:a 1:b"))
	for _, grants := range []string{
		`{"tables": "t", "read": true, "filter": "k = 'a'"}`,
		`{"tables": "t|u", "read": true, "filter": "k = 'a'"}, {"tables": "u.*", "read": true}`,
		`{"tables": "t", "read": true, "filter": "k = 'a'"}, {"tables": "u", "read": true, "filter": "TRUE"}`,
	} {
		h.ok("POST /api/v1/roles/some", `{"grants": [`+grants+`]}`)
		h.wantFailure("ALTER TABLE t RENAME TO u", "the role [some] filters the rows of [t]")
	}
	h.ok("POST /api/v1/roles/some", `{"grants": [{"tables": "t|u", "read": true, "filter": "k = 'a'"}]}`)
	h.rows("ALTER TABLE t RENAME TO u")
	h.want(h.rows("SELECT k FROM u ORDER BY k"), "[[a] [b]]")
}

func TestUpdateCannotStoreWhatRulesHide(t *testing.T) {
	h := start(t, Config{})
	h.ok(push, `{"timestamp":"2024-01-01","k":"a","note":"b","user":{"email":"c"},"card.number":"d"}`)
	h.rows("CREATE RULE noise ON t DROP EVENTS WHERE k = 'x'")
	h.rows("CREATE RULE people ON t HASH k, user.email, card")
	for _, set := range []string{"k = 'z'", "k = note", `"user" = PARSE_JSON('{"email":"z"}')`, `"card.number" = 'z'`} {
		h.refused("UPDATE t SET "+set+" WHERE TRUE", "without passing the rule [people]")
	}
	h.change("UPDATE t SET k = NULL, note = 'z' WHERE TRUE")
	h.rows(`CREATE RULE digits ON t MASK '\d{16}' IN *`)
	h.refused("UPDATE t SET note = '4111111111111111' WHERE TRUE", "without passing the rule [digits]")
	h.change("UPDATE t SET __time = TIMESTAMP '2024-01-02' WHERE TRUE")
	h.want(h.rows("SELECT EXTRACT(DAY FROM __time), k, note FROM t"), "[[2 <nil> z]]")
}
