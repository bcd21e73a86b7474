//go:build unix

package cluster

import (
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/local"
)

// The history has five steps. Each case adds to it, and then has one broker answer.
func TestTheLedgerTellsRightFromWrong(t *testing.T) {
	only, asked, other := lane{"t", "0"}, &local.Process{Name: "asked"}, &local.Process{Name: "other"}
	states := []totals{{}, {1, 1, 1, 1}, {2, 2, 3, 2}, {3, 3, 6, 3}, {3, 3, 12, 4}, {1, 1, 4, 4}} // three rows, a replacement, a delete
	show := func(who reader, step int) func(*ledger) {
		return func(l *ledger) { l.judge(l.pose(who, "t"), map[lane]totals{only: states[step]}) }
	}
	owe, commit := func(l *ledger) { l.owe(only, 3) }, func(l *ledger) { l.commit(only, 4) }
	doubt, restart := func(l *ledger) { l.doubt(asked) }, func(l *ledger) { l.forget(asked) }
	type history = []func(*ledger)
	for name, c := range map[string]struct {
		by       route
		history  history
		standing bool
		answer   totals
		verdict  string
	}{
		"all that was acknowledged":            {byPush, history{owe}, false, states[3], ""},
		"more":                                 {byPush, history{owe}, false, states[5], ""},
		"less":                                 {byPush, history{owe}, false, states[2], lost},
		"nothing":                              {byPush, history{owe}, false, totals{}, lost},
		"less, without the catalog":            {byPush, history{owe, doubt}, false, states[2], lost},
		"less, in a standing query":            {byPush, history{owe}, true, states[2], ""},
		"more than was sent":                   {byPush, nil, false, totals{4, 4, 10, 4}, neverWas},
		"a gap":                                {byStream, nil, false, totals{2, 2, 4, 3}, neverWas},
		"a row twice":                          {byStream, nil, false, totals{4, 3, 8, 3}, doubled},
		"one row in another's place":           {byStream, nil, false, totals{3, 2, 7, 3}, doubled},
		"half a replacement":                   {byStatement, nil, false, totals{3, 3, 9, 4}, neverWas},
		"before a statement":                   {byStatement, history{commit}, false, states[3], lost},
		"the same, without the catalog":        {byStatement, history{commit, doubt}, false, states[3], ""},
		"before a statement that it showed":    {byStatement, history{show(reader{broker: asked}, 4), doubt}, false, states[3], wentBack},
		"before a statement that another did":  {byStatement, history{show(reader{broker: other}, 4)}, false, states[3], lost},
		"before a push that another showed":    {byPush, history{show(reader{broker: other}, 3)}, false, states[2], wentBack},
		"before a record that it showed":       {byStream, history{show(reader{broker: asked}, 3)}, false, states[2], wentBack},
		"the same, after a restart":            {byStream, history{show(reader{broker: asked}, 3), restart}, false, states[2], ""},
		"before a record that another showed":  {byStream, history{show(reader{broker: other}, 3)}, false, states[2], ""},
		"before a record that is committed":    {byStream, history{commit}, false, states[3], lost},
		"before a standing query's last event": {byPush, history{show(reader{asked, true}, 3)}, true, states[2], wentBack},
	} {
		l := newLedger()
		l.open(only, c.by)
		for _, state := range states[1:] {
			l.announce(only, state)
		}
		for _, event := range c.history {
			event(l)
		}
		l.judge(l.pose(reader{asked, c.standing}, "t"), map[lane]totals{only: c.answer})
		if verdict, _, _ := strings.Cut(strings.Join(l.takeFindings().wrong, ""), " at "); verdict != c.verdict {
			t.Errorf("%s: got %q, want %q", name, verdict, c.verdict)
		}
	}
}

func TestTheLedgerNoticesRowsThatNobodyWrote(t *testing.T) {
	l := newLedger()
	l.judge(l.pose(reader{broker: new(local.Process)}, "t"), map[lane]totals{{"t", "0"}: {1, 1, 1, 1}})
	if wrong := l.takeFindings().wrong; len(wrong) != 1 || !strings.HasPrefix(wrong[0], notWritten) {
		t.Errorf("got %q", wrong)
	}
}
