package sql

import (
	"strings"
	"testing"
)

func TestRulesPrintAsTheyParse(t *testing.T) {
	for _, text := range []string{
		`CREATE OR REPLACE RULE r ON LIKE 'a%' DROP EVENTS WHERE a = 1`,
		`CREATE RULE r ON t DROP ATTRIBUTES a, b."c.d"`,
		`CREATE RULE r ON t MASK '''\d' IN * WITH ''`,
		`CREATE RULE r ON t HASH a.b WHERE NRQL(x = ')\'' AND (` + "`(`" + ` RLIKE r'\'))`,
		`DRY RUN CREATE RULE r ON t SET a = 1, b = NRQL(c)`,
		`CREATE RULE r ON t ENTITY ('host', h) SET a = b`,
		`CREATE RULE r ON t RELATIONSHIP PARENT ('s', a) 'calls' ('s', b)`,
		`DROP RULE IF EXISTS r`, `SHOW RULES`, `CREATE OR REPLACE TELEMETRY RULES`, `DROP TELEMETRY RULES`,
	} {
		if parsed, err := Parse(text); err != nil || Format(parsed) != text {
			t.Errorf("%s: %v", text, err)
		}
	}
	for action, want := range map[string]string{
		`DROP EVENTS`: "WHERE", `MASK *`: "a name", `MASK '' IN a`: "regular expression", `SET a = NRQL(b`: "never closed", `KEEP a`: "DROP ATTRIBUTES",
	} {
		if _, err := Parse("CREATE RULE r ON t " + action); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", action, err)
		}
	}
}
