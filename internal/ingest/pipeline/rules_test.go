package pipeline

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/segment"
)

func rulesOf(actions string) *Rules {
	var rules []Rule
	for i, action := range strings.Split(actions, ";") {
		rules = append(rules, Rule{Statement: fmt.Sprintf("CREATE RULE r%d ON t %s", i, action), Tally: new(Tally)})
	}
	return CompileRules(rules, []byte("key"), map[string]map[string]string{"teams": {"api": "web"}}, "")
}

// ruled returns the rows and reasons that come of some events, with each hash as the text in braces that it stands for.
func ruled(t *testing.T, config Config, events string) string {
	t.Helper()
	if config.Format.Type = "json"; config.Schema.Table == "" {
		config.Schema = spec.PushSchema("t")
	}
	p, err := New(config)
	if err != nil {
		return err.Error()
	}
	var rows, reasons []string
	parser := p.NewParser(func(batch *segment.Batch) error {
		for row := range batch.Times {
			rows = append(rows, string(types.AppendJSON(nil, rowOf(batch.Leaves, row))))
		}
		return nil
	}, func(reject Reject) error {
		reasons = append(reasons, fmt.Sprintf("%d: %s%s", reject.Origin.Line, reject.Reason, reject.Bytes))
		return nil
	})
	if err := parser.Add(Record{Data: []byte(events), ArrivalMillis: 1.7e12}); err != nil || parser.Flush() != nil {
		t.Fatal(err)
	}
	text := strings.Join(append(rows, reasons...), " ")
	for _, plain := range regexp.MustCompile(`[\w@.]+`).FindAllString(events, -1) {
		text = strings.ReplaceAll(text, config.Rules.hasher.Hash(plain), "<"+plain+">")
	}
	return text
}

func TestRules(t *testing.T) {
	const card = `MASK '\b\d{13,16}\b' IN *`
	for _, c := range []struct{ rules, events, want string }{
		{`DROP EVENTS WHERE level = 'debug'`, `{"level":"debug","gone":null} {"level":"info"} {"n":1} {"level":7}`, `{"level":"info"} {"n":1} {"level":7}`},
		{`DROP EVENTS WHERE http.status >= 500 OR flag`, `{"http":{"status":500}} {"http.status":503} {"http":{"status":200}} {"flag":true}`, `{"http":{"status":200}}`},
		{"DROP EVENTS WHERE NRQL(`host.name` LIKE 'A)%')", `{"resource":{"host.name":"a)1"}} {"host":{"name":"b"}}`, `{"host":{"name":"b"}}`},
		{`DROP EVENTS WHERE __time < TIMESTAMP '2020-01-01 00:00:00'`, `{"time":"2019-01-01","k":1} {"time":"2021-01-01","k":2} {"k":3}`, `{"k":2} {"k":3}`},
		{`DROP EVENTS WHERE items[1].k = 'x'`, `{"items":[1,{"k":"x"}]} {"items":"x"}`, `{"items":"x"}`},
		{`DROP ATTRIBUTES a, b.c, list.k`, `{"a":{"x":1},"ab":1,"b":{"c":[1],"d":2},"b.c":3,"list":[{"k":1,"l":2}]}`, `{"ab":1,"b":{"d":2},"list":[{"l":2}]}`},
		{`DROP ATTRIBUTES a WHERE a > 1`, `{"a":1} {"a":2,"b":1}`, `{"a":1} {"b":1}`},
		{`MASK a, b WITH '?'`, `{"a":{"x":1,"y":[true,"s",null]},"b":1.5,"c":"s"}`, `{"a":{"x":"?","y":["?","?",null]},"b":"?","c":"s"}`},
		{`HASH id`, `{"id":42} {"id":"42"} {"id":"ann"}`, `{"id":"<42>"} {"id":"<42>"} {"id":"<ann>"}`},
		{card, `{"m":"paid \u0034111111111111111.","n":4111111111111111,"d":4.111111111111111e15,"o":{"l":[1,4111111111111111],"s":["é 4111111111111111"]}}`,
			`{"d":"***","m":"paid ***.","n":"***","o":{"l":[1,"***"],"s":["é ***"]}}`},
		{card, `{"timestamp":1700000000000,"share":0.4111111111111111,"n":-5}`, `{"n":-5,"share":0.4111111111111111}`},
		{card, `{"timestamp":4111111111111111}`, `1: time column [timestamp]: the value is not a time`},
		{`MASK '\w+@\w+' IN *`, `{"a@b":1,"c@d":{"e@f":{"k":"g@h"},"i@j":2},"l":[{"a@b":null}]}`, `{"<a@b>":1,"<c@d>":{"<i@j>":2,"<e@f>":{"k":"***"}},"l":[{"<a@b>":null}]}`},
		{`MASK 'abc' IN m WITH '1'; MASK 'bcd' IN m WITH '2'; HASH 'xy' IN m`, `{"m":"abcd bcd xy","n":"abc"}`, `{"m":"1 2 <xy>","n":"abc"}`},
		{`MASK m WHERE 10 / n > 1`, `{"m":"a","n":1}` + "\n" + `{"m":"b","n":0} {"m":"c","n":100}`,
			`{"m":"***","n":1} {"m":"c","n":100} 2: rule [r0] cannot be applied to the event, so none of it was kept`},
		{`MASK m`, "\"secret\"\n{\"m\":\"a\",\"m\":\"b\"}\n\n{\"m\":secret}", `{"m":"***"} 1: not a JSON object 4: not valid JSON (at byte 6 of the record)`},
		{`MASK m; SET copy = m, big = n > 1, k = COALESCE(s, 0)`, `{"m":"a","n":2,"s":"x"} {"n":1}`, `{"big":true,"copy":"***","k":"x","m":"***","n":2,"s":"x"} {"big":false,"k":0,"n":1}`},
		{`SET s = LOOKUP(s, 'teams') WHERE n = 1`, `{"s":"api","n":1} {"s":"api"} {"s":"db","n":1}`, `{"n":1,"s":"web"} {"s":"api"} {"n":1}`},
		{`SET u = UPPER(s)`, strings.Repeat(`{"s":"a"} {"s":"b"} {} `, 9), strings.TrimSpace(strings.Repeat(`{"s":"a","u":"A"} {"s":"b","u":"B"} {} `, 9))},
		{`SET a = CURRENT_TIMESTAMP`, ``, `rule [r0]: a rule cannot read the clock, since it must treat an event alike whenever that is read`},
		{`MASK __time`, ``, `rule [r0]: a rule cannot change [__time]`},
		{`DROP EVENTS WHERE SUM(a) > 1`, ``, `rule [r0]: the aggregate SUM cannot be used in a rule`},
	} {
		rules := rulesOf(c.rules)
		if got := ruled(t, Config{Rules: rules}, c.events); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.rules, got, c.want)
		}
		if rules.Err() != nil {
			continue
		}
		screened, err := rules.Screen(t.Context(), []byte(c.events), 1<<20)
		if err != nil {
			t.Fatal(err)
		}
		if got := ruled(t, Config{Rules: rules.AfterScreen(), Screened: true}, string(screened.Events)); got != hashed(rules, c.want) {
			t.Errorf("%s, screened as %s\n got %s\nwant %s", c.rules, screened.Events, got, c.want)
		}
	}
}

func hashed(rules *Rules, text string) string {
	return regexp.MustCompile(`<[\w@.]+>`).ReplaceAllStringFunc(text, func(plain string) string { return rules.hasher.Hash(strings.Trim(plain, "<>")) })
}

func TestHashesPassRulesAgain(t *testing.T) {
	rules := rulesOf(`HASH id; HASH '[a-z]+' IN m; MASK '[2-7]+' IN *`)
	once, _ := rules.Screen(t.Context(), []byte(`{"id":"ann","m":"to bob"}`), 1<<20)
	if twice, _ := rules.Screen(t.Context(), once.Events, 1<<20); string(twice.Events) != string(once.Events) || strings.Contains(string(once.Events), "bob") {
		t.Errorf("%s became %s", once.Events, twice.Events)
	}
	forged, other := "#"+strings.Repeat("a", hashLength-1), NewHasher([]byte("other"))
	if rules.hasher.Hash(forged) == forged || other.Hash("ann") == rules.hasher.Hash("ann") {
		t.Error("a hash does not depend on the key")
	}
}

func TestRulesComeBeforeTheSpec(t *testing.T) {
	rules, schema := rulesOf(`DROP EVENTS WHERE unlisted.a = 1; HASH id, made; SET derived = n + 1`), spec.PushSchema("t")
	schema.Discovery, schema.Dimensions = spec.DiscoverNothing, []spec.Dimension{{Name: "id", Type: types.Long}, {Name: "copy"}, {Name: "made"}}
	schema.Transforms = []spec.Transform{{Name: "copy", Expression: "id"}, {Name: "made", Expression: "raw"}}
	got := ruled(t, Config{Rules: rules, Schema: schema}, `{"id":7,"n":1,"raw":"ann"} {"unlisted":{"a":1}}`)
	if want := `{"copy":"<7>","derived":2,"id":"<7>","made":"<ann>"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, rule := range rules.all {
		if matched := rule.Tally.Matched.Load(); matched != 1 {
			t.Errorf("%s matched %d events", rule.name, matched)
		}
	}
}

func TestScreenKeepsWhatNoRuleTouches(t *testing.T) {
	const events = `{"a":{"b":{"c":1,"d":null},"e":{}},"f":1.0,"g":-1e999,"h":null,"i":[1.5,2.5],"j":"\"\n\\","k":true,"l":12345678901234567890123}` + "\n\n" + `{} {"a":2}`
	screened, err := rulesOf(`MASK other`).Screen(t.Context(), []byte(events), 1<<20)
	want := strings.NewReplacer(`\\"`, `\u005c"`, `12345678901234567890123`, `"12345678901234567890123"`, `} {`, `}{`).Replace(events) + "\n"
	if err != nil || string(screened.Events) != want {
		t.Errorf("got %s, %v", screened.Events, err)
	}
}

// An event keeps its spaces if it is copied, and loses them if it is written anew.
func TestScreenCopiesOnlyWhatRulesHaveSeen(t *testing.T) {
	for events, want := range map[string]string{
		`{"a": 1.50, "l": ["x"], "n": null}`:                       `{"a": 1.50, "l": ["x"], "n": null}`,
		`{"z": "secret", "o": {"y": "é secret"}, "whole": "w"}`:    `{"z": "\"", "o": {"y": "é \""}, "whole": "***"}`,
		`{"y": "secret", "z": "a"} {"z": "secret", "y": "secret"}`: `{"y": "\"", "z": "a"}{"z": "\"", "y": "\""}`,
		"[{\n\"a\": 1\n},\n{\"out\": true},\n{\"a\": secret}]":     "{\n\"a\": 1\n}\n\n{\"" + refusalField,
		`{"a": "secret", "a": 1}`:                                  `{"a":1}`,
		`{"o": {"a": "secret"}, "o": {"b": 1}}`:                    `{"o":{"b":1}}`,
		`{"l": [{"a": "secret", "a": 1}]}`:                         `{"l":[{"a":1}]}`,
		`{"a": 1.000000000000000000004111111}`:                     `{"a":1.0}`,
		`{"l": [1.000000000000000000004111111]}`:                   `{"l":[1.0]}`,
		`{"a": "\u0073ecret"}`:                                     `{"a":"\""}`,
		`{"a": 41111, "b": 41111111111111111111111}`:               `{"a":"\"","b":"\""}`,
		`{"b": 41111111111111111111111}`:                           `{"b":"\""}`,
		`{"l": ["secret"]}`:                                        `{"l":["\""]}`,
		`{"whole": ""}`:                                            `{"whole":"***"}`,
		`{"gone": null, "a": 1} {"o": {"gone": 1}} {"a": 2}`:       `{"a":1}{}{"a": 2}`,
		`{"secret": null} {"o": {"secret": null}}`:                 `{"<secret>":null}{"o":{"<secret>":null}}`,
	} {
		rules := rulesOf(`MASK 'secret|4111\d+' IN * WITH '"'; MASK whole; DROP ATTRIBUTES gone, o.gone; DROP EVENTS WHERE out`)
		screened, err := rules.Screen(t.Context(), []byte(events), 1<<20)
		if got := string(screened.Events); err != nil || !strings.HasPrefix(got, hashed(rules, want)) || strings.Contains(got, "secret") {
			t.Errorf("%s\n got %s, %v\nwant %s", events, got, err, want)
		}
	}
}
