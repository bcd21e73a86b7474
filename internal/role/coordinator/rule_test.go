package coordinator

import (
	"testing"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/metadata"
)

func TestWhichChunksARuleDrops(t *testing.T) {
	nowMillis := must(chrono.ParseISO("2024-01-04T12:00", nil))
	for rules, want := range map[string]string{ // for the days from 1 January, x if dropped
		`[{"type":"loadByPeriod","period":"P1D"}]`:                                               "......",
		`[{"type":"loadByPeriod","period":"P1D"},{"type":"dropForever"}]`:                        "xx....",
		`[{"type":"loadByPeriod","period":"P1D","includeFuture":false},{"type":"dropForever"}]`:  "xx..xx",
		`[{"type":"dropBeforeByPeriod","period":"P1D"}]`:                                         "xx....",
		`[{"type":"dropByPeriod","period":"P2D"}]`:                                               "..xxxx",
		`[{"type":"dropByPeriod","period":"P2D","includeFuture":false}]`:                         "..x...",
		`[{"type":"dropByInterval","interval":"2024-01-01T01/2024-01-03T23"}]`:                   ".x....",
		`[{"type":"broadcastByInterval","interval":"2024-01-02T01/P1D"},{"type":"dropForever"}]`: "x..xxx",
	} {
		got, policy := "", NewPolicy(must(ParseRules([]byte(rules))), nowMillis)
		for day := must(chrono.ParseISO("2024-01-01", nil)); len(got) < len(want); day += chrono.Day {
			if policy.For(&metadata.Segment{File: metadata.File{Chunk: chrono.Interval{Start: day, End: day + chrono.Day}}}).Drop {
				got += "x"
			} else {
				got += "."
			}
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", rules, got, want)
		}
	}
}
