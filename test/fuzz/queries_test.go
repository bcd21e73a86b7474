// Package fuzz holds the fuzz targets that span packages. test/fuzz.sh runs these and all others.
package fuzz

import (
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/fragment"
	"github.com/ogham-db/ogham/internal/query/native"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/querytest"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/sql"
)

var (
	mutations = flag.Int("mutations", 10, "how many mutations of each scripted query to try")
	seed      = flag.Uint64("seed", 1, "the seed of those mutations")
)

// bounded runs what reads an input, which must not panic, fail as a bug does, or allocate without measure.
func bounded(t *testing.T, input string, read func() error) {
	t.Helper()
	const mostBytes = 2 << 30 // in all, garbage included
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(allocated)
	before := allocated[0].Value.Uint64()
	defer func() {
		if cause := recover(); cause != nil {
			t.Errorf("%s\npanicked: %v\n%s", input, cause, debug.Stack())
		}
		if metrics.Read(allocated); allocated[0].Value.Uint64()-before > mostBytes {
			t.Errorf("%s\nallocated %d MB", input, (allocated[0].Value.Uint64()-before)>>20)
		}
	}()
	if err := read(); err != nil && errs.KindOf(err) == errs.Internal {
		t.Errorf("%s\nfailed as a bug does: %v", input, err)
	}
}

// script is one of test/scripts: its tables, and its queries, each after the name of its language.
type script struct {
	db      *querytest.Database
	queries [][2]string
}

var languages = map[string]fragment.Language{"query": fragment.SQL, "mysql": fragment.MySQL, "nrql": fragment.NRQL, "native": fragment.Native}

func scripts(t testing.TB) (all []script) {
	paths, _ := filepath.Glob("../scripts/testdata/*")
	command := regexp.MustCompile(`(?ms)^(load|query|mysql|nrql|native)\b ?(\S*)[^\n]*\n(.*?)\n(?:=\n.*?)?----$`)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		s := script{db: querytest.New(t)}
		for _, found := range command.FindAllStringSubmatch(string(text), -1) {
			if found[1] == "load" {
				s.db.Load(querytest.Schema(found[2]), []byte(found[3]))
			} else {
				s.queries = append(s.queries, [2]string{found[1], found[3]})
			}
		}
		all = append(all, s)
	}
	if len(all) == 0 {
		t.Fatal("there are no scripts")
	}
	return append(all, manual(t))
}

// manual returns the statements in the docs, among which is every command.
func manual(t testing.TB) script {
	s := script{db: querytest.New(t)}
	paths, _ := filepath.Glob("../../docs/*.md")
	statement := regexp.MustCompile("(?ms)^(?:CREATE|DROP|ALTER|SHOW|RUN|DRY|DELETE|UPDATE|INSERT|REPLACE|RESTORE|PURGE|TRUNCATE|DESCRIBE) [^`;]*")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range statement.FindAllString(string(text), -1) {
			s.queries = append(s.queries, [2]string{"query", found})
		}
	}
	return s
}

// ask takes a query through parsing, printing, binding and running.
func (s script) ask(t *testing.T, language, text string) {
	t.Helper()
	bounded(t, language+": "+text, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		session := s.db.In(querytest.Mode{Layout: querytest.Layout(len(text) % 2), Workers: 1, BudgetBytes: 64 << 20})
		if language == "native" {
			_, err := session.Native(ctx, text)
			return err
		}
		statement, err := languages[language].Parse(text)
		if err != nil {
			return err
		}
		if sql.Format(statement); statement.Command != nil || statement.Change != nil {
			return nil
		}
		node, err := binder.Bind(statement, binder.Options{Catalog: session, Env: session.Env()})
		if err != nil {
			return err
		}
		plan.Format(node)
		return session.Run(ctx, node, func(a *vector.Arena, batch vector.Batch) error {
			_, err := batch.AppendBinary(a, nil)
			return err
		})
	})
}

func fuzzLanguage(f *testing.F, language string) {
	all := scripts(f)
	for i, s := range all {
		for _, query := range s.queries {
			if query[0] == language {
				f.Add(uint8(i), query[1])
			}
		}
	}
	f.Fuzz(func(t *testing.T, tables uint8, text string) { all[int(tables)%len(all)].ask(t, language, text) })
}

func FuzzSQL(f *testing.F)    { fuzzLanguage(f, "query") }
func FuzzMySQL(f *testing.F)  { fuzzLanguage(f, "mysql") }
func FuzzNRQL(f *testing.F)   { fuzzLanguage(f, "nrql") }
func FuzzNative(f *testing.F) { fuzzLanguage(f, "native") }

func FuzzNativeExpression(f *testing.F) {
	f.Add(`if(n > 1 && s != 'a', concat(s, "s"), null)`)
	f.Add(`fold((x, total) -> total + x ^ 2, cartesian_map((a, b) -> a * b, [1, 2], <LONG>[n]), 0.5)`)
	f.Add(`timestamp_format(timestamp_floor(n, 'P1D', null, 'Asia/Tokyo'), 'yyyy') == json_value(j, '$.a[0]', 'STRING')`)
	columns := map[string]*expr.Expr{"n": expr.NewColumn("n", types.Long), "s": expr.NewColumn("s", types.MultiString), "j": expr.NewColumn("j", types.JSON)}
	f.Fuzz(func(t *testing.T, text string) {
		bounded(t, text, func() error {
			_, err := native.Expression(new(expr.Env), text, func(name string) *expr.Expr { return columns[name] })
			return err
		})
	})
}

// Tokens are strings, numbers, calls, other words and symbols. One of the same kind most often leaves a query valid.
var token = regexp.MustCompile(`('[^']*')|("[^"]*")|(-?\d[\d.]*)|(\w+\()|(\w+)|(\S)`)

var oddTokens = [...][]string{
	{"''", "'\xff'", "'P0D'", "'PT-1S'", "'P9999999999Y'", "'$'", "'$[-9]'", "'%'", `'\'`, "'('", "NULL", "ARRAY[]", "ARRAY[NULL]", "1"},
	{`""`, `"__time"`, `"P0D"`, `"-1"`, `"0/0"`, "null", "[]", "{}", "[null]", "[[]]", "-1", "true"},
	{"0", "-1", "2147483648", "9223372036854775807", "-9223372036854775808", "1e308", "1e-320", "0.5", "NULL", "null", "''", "65536"},
	{"("},
	{"NULL", "null", "__time", "*", "TRUE", "1", "''", "(SELECT 1)", "COUNT(*)", "ARRAY[]", "DISTINCT"},
	{"", ",", "-", "()"},
}

// TestMutatedQueries gets further than changes of bytes do, since it swaps tokens and phrases among the scripts' queries.
func TestMutatedQueries(t *testing.T) {
	type place struct{ kind, from, to int }
	placesIn := func(text string) (places []place) {
		for _, at := range token.FindAllStringSubmatchIndex(text, -1) {
			places = append(places, place{slices.Index(at[2:], at[0]) / 2, at[0], at[1]})
		}
		return places
	}
	all, r := scripts(t), rand.New(rand.NewPCG(*seed, 0))
	pick := func(choices []string) string { return choices[r.IntN(len(choices))] }
	for _, s := range all {
		known := oddTokens
		for _, query := range slices.Concat(s.queries, all[r.IntN(len(all))].queries) {
			for _, p := range placesIn(query[1]) {
				known[p.kind] = append(known[p.kind], query[1][p.from:p.to])
			}
		}
		mutate := func(text string) string {
			places := placesIn(text)
			if len(places) == 0 {
				return text
			}
			at := r.IntN(len(places))
			p, end := places[at], places[min(at+r.IntN(8), len(places)-1)]
			switch r.IntN(8) {
			case 0:
				return text[:p.from] + "1" + text[end.to:]
			case 1:
				return text[:end.to] + " " + text[p.from:]
			case 2, 3, 4:
				return text[:p.from] + pick(oddTokens[p.kind]) + text[p.to:]
			}
			return text[:p.from] + pick(known[p.kind]) + text[p.to:]
		}
		for _, query := range s.queries {
			for range *mutations {
				text := mutate(query[1])
				if r.IntN(3) == 0 {
					text = mutate(text)
				}
				s.ask(t, query[0], text)
			}
		}
	}
}
