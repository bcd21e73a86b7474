package overlord

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// parseReaders reads "ab c" as two groups: the first on the servers a and b, and the second on c.
func parseReaders(text string) (groups readers) {
	for word := range strings.FieldsSeq(text) {
		groups = append(groups, strings.Split(word, ""))
	}
	return groups
}

func TestPlan(t *testing.T) {
	for name, c := range map[string]struct {
		demand
		servers, before, want string
		strands               bool
	}{
		"replicas take turns to lead":       {demand{2, 2}, "ab", "", "ab ba", false},
		"no server reads a group twice":     {demand{1, 3}, "ab", "", "ab", false},
		"a replica takes over from a dead":  {demand{1, 2}, "bc", "ab", "bc", false},
		"work moves from the dead":          {demand{2, 1}, "b", "a b", "b b", false},
		"a new server takes its share":      {demand{2, 1}, "ab", "a a", "b a", true},
		"a new server takes a standby":      {demand{2, 2}, "abc", "ab ab", "ac ab", false},
		"nothing moves for nothing":         {demand{1, 1}, "abc", "c", "c", false},
		"more tasks":                        {demand{3, 1}, "abc", "b", "b a c", true},
		"fewer replicas keep the publisher": {demand{1, 1}, "ab", "ba", "b", false},
	} {
		key, servers, before := streamKey{"t", "s"}, strings.Split(c.servers, ""), parseReaders(c.before)
		got := plan(map[streamKey]demand{key: c.demand}, map[streamKey]readers{key: before}, servers)[key]
		if !reflect.DeepEqual(got, parseReaders(c.want)) || strands(before, got, servers) != c.strands {
			t.Errorf("%s: got %v, which strands rows: %t", name, got, strands(before, got, servers))
		}
	}
}

func TestPlansAreCompleteAndSettleEvenly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	demands, current := map[streamKey]demand{}, map[streamKey]readers{}
	for round := range 500 {
		demands[streamKey{"t", fmt.Sprint(random.IntN(8))}] = demand{1 + random.IntN(6), 1 + random.IntN(3)}
		var servers []string
		for _, i := range random.Perm(7)[:1+random.IntN(7)] {
			servers = append(servers, fmt.Sprint(i))
		}
		for steps := 0; ; steps++ {
			next := plan(demands, current, servers)
			if reflect.DeepEqual(next, current) {
				break
			}
			if current = next; steps > 10 {
				t.Fatalf("round %d does not settle: %v", round, current)
			}
		}
		reads := map[string]int{}
		for _, server := range servers {
			reads[server] = 0
		}
		for key, wanted := range demands {
			for _, group := range current[key] {
				if distinct := slices.Compact(slices.Sorted(slices.Values(group))); len(distinct) != min(wanted.replicas, len(servers)) || len(current[key]) != wanted.groups {
					t.Fatalf("round %d: %v on %v is read by %v", round, wanted, servers, current[key])
				}
				for _, server := range group {
					reads[server]++
				}
			}
		}
		if loads := slices.Collect(maps.Values(reads)); len(reads) != len(servers) || slices.Max(loads)-slices.Min(loads) > 1 {
			t.Fatalf("round %d: the loads on %v are %v", round, servers, reads)
		}
	}
}

func TestPlace(t *testing.T) {
	workers := []slots{{"a", 2, ""}, {"b", 2, ""}, {"c", 1, "east"}}
	for want, claims := range map[string][]claim{
		"[{0 a [b]} {2 b [a]}]": {{table: "t"}, {table: "t"}, {table: "u"}},
		"[{1 b [a]}]":           {{table: "t", worker: "a"}, {table: "u"}},
		"[{1 c []} {3 a [b]}]":  {{table: "t", cell: "dead"}, {table: "u", cell: "east"}, {table: "v", cell: "east"}, {table: "w"}},
		"[{0 b []}]":            {{table: "t", avoid: "a"}},
		"[{2 b []} {3 b []}]":   {{table: "t", worker: "a"}, {table: "u", worker: "a"}, {table: "v", avoid: "b"}, {table: "w"}, {table: "x"}},
	} {
		if got := fmt.Sprint(place(claims, workers)); got != want {
			t.Errorf("%v gave %s, want %s", claims, got, want)
		}
	}
}
