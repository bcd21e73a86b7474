package ddl

import (
	"slices"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/role/coordinator"
	"github.com/ogham-db/ogham/sql"
)

func TestSettingsBecomeRulesAndBack(t *testing.T) {
	const (
		keepAll, keepWeek = `[{"type":"loadForever"}]`, `[{"type":"dropBeforeByPeriod","period":"P7D"},{"type":"loadForever"}]`
		druidIdiom        = `[{"type":"loadByPeriod","period":"P30D","tieredReplicants":{"hot":1}},{"type":"dropForever"}]`
		withHole          = `[{"type":"dropByInterval","interval":"2020/2021"}]`
	)
	for _, c := range []struct{ defaults, own, set, want string }{
		{keepAll, "[]", "RETENTION '1 Year, 6 months'", "RETENTION '1 year 6 months'"},
		{keepAll, "[]", "RETENTION = 'p30d'; REPLICAS 3", "RETENTION '30 days'; REPLICAS 3"},
		{keepAll, "[]", "REPLICAS (2 IN hot AND 1 FOR '7 days', 1 FOR '1 month')", "REPLICAS 1 AND 2 IN hot FOR '7 days', 1 FOR '1 month', 0"},
		{keepAll, "[]", "REPLICAS 0; RETENTION '1 day'; REPLICAS DEFAULT; RETENTION DEFAULT", "no rules"},
		{keepWeek, "[]", "RETENTION '30 days'", "RETENTION '30 days'"},
		{keepWeek, "[]", "RETENTION FOREVER", "RETENTION FOREVER"},
		{keepWeek, "[]", "REPLICAS 1", "REPLICAS 1"},
		{keepAll, druidIdiom, "REPLICAS 3", "RETENTION '30 days'; REPLICAS 3"},
		{keepAll, druidIdiom, "RETENTION '90 days'", "RETENTION '90 days'; REPLICAS 1 IN hot FOR '30 days', 1 IN hot"},
		{keepAll, withHole, "REPLICAS 3", "otherwise than by age"},
		{keepAll, withHole, "RETENTION FOREVER; REPLICAS 3", "REPLICAS 3"},
		{keepAll, "[]", "REPLICAS 1, 2 IN hot", "a longer FOR"},
		{keepAll, "[]", "RETENTION '0 days'", "longer than zero"},
		{keepAll, "[]", "RETENTION '30'", "not a period"},
		{keepAll, "[]", "RETENTION '1 m'", "not a period"},
		{keepAll, "[]", "RETENTION '1.5 days'", "not a period"},
		{keepAll, "[]", "RETENTION 'P1DT-48H'", "not a period"},
		{keepAll, "[]", "RETENTION ''", "a period in single quotes"},
	} {
		got, err := settingsAfter(c.defaults, c.own, c.set)
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && got != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.set, got, err, c.want)
		}
	}
}

func settingsAfter(defaults, own, changes string) (string, error) {
	const prefix = "ALTER TABLE t SET "
	current := func() tableRules {
		ownRules, _ := coordinator.ParseRules([]byte(own))
		defaultRules, _ := coordinator.ParseRules([]byte(defaults))
		return tableRules{keeping: keepingOf(slices.Concat(ownRules, defaultRules)), defaults: keepingOf(defaultRules)}
	}
	for change := range strings.SplitSeq(changes, "; ") {
		parsed, err := sql.Parse(prefix + change)
		if err != nil {
			return "", err
		}
		stored, err := current().alter(parsed.Command.(*sql.AlterTable))
		if own = string(stored); err != nil {
			return "", err
		}
	}
	if own == "" {
		return "no rules", nil
	}
	var texts []string
	settings, _ := current().statements()
	for _, setting := range settings {
		setting.Table = &sql.Table{Path: []string{"t"}}
		texts = append(texts, strings.TrimPrefix(text(setting), prefix))
	}
	return strings.Join(texts, "; "), nil
}
