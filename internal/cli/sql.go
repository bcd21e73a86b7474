package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/sql"
)

const maxScriptBytes = 16 << 20

// SQL is the command that runs queries.
type SQL struct {
	Query   *string `arg:"" optional:"" help:"The query. Without one, queries are read from standard input, or a shell opens."`
	Format  string  `short:"f" enum:"table,csv,json" default:"table" help:"How to print rows: table, csv or json."`
	Dialect string  `enum:"druid,mysql,nrql" default:"druid" help:"The language of the queries: druid, mysql or nrql."`
	Connection
}

// Help adds to the list of flags.
func (SQL) Help() string {
	return `Examples:

	ogham sql
	ogham sql 'SELECT page, COUNT(*) FROM clicks GROUP BY 1 ORDER BY 2 DESC LIMIT 5'
	ogham sql --dialect nrql 'FROM clicks SELECT count(*) FACET page SINCE 1 day ago'
	ogham sql --format csv < report.sql > report.csv`
}

// Run runs the queries, and stops at the first that fails.
func (c *SQL) Run(ctx context.Context, console Console) error {
	server, err := c.open()
	if err != nil {
		return err
	}
	s := &session{Console: console, server: server, format: formats[c.Format], settings: map[string]any{}}
	if c.Dialect != "druid" {
		s.settings["dialect"] = c.Dialect
	}
	var script string
	switch {
	case c.Query != nil:
		script = *c.Query
	case isTerminal(console.In) && isTerminal(console.Out):
		return s.shell(ctx)
	default:
		if script, err = readScript(console.In); err != nil {
			return err
		}
	}
	if len(s.statements(script)) == 0 {
		return usageError("the query is empty")
	}
	return s.run(ctx, script)
}

func readScript(in io.Reader) (string, error) {
	script, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxScriptBytes+1))
	if len(script) > maxScriptBytes {
		return "", errs.Invalid("the queries are longer than the limit of %d MiB", maxScriptBytes>>20)
	}
	return string(script), err
}

// session runs statements in turn. What one SETs holds for those after it.
type session struct {
	Console
	server   *client.Client
	format   format
	settings map[string]any
	timed    bool
}

func (s *session) run(ctx context.Context, script string) error {
	if !utf8.ValidString(script) {
		return errs.Invalid("the query is not UTF-8 text; save it as that")
	}
	for _, at := range s.statements(script) {
		// Blanks stand in for what comes before, so that an error's line and column are those of the script.
		before := script[:at.start]
		lastLine := before[strings.LastIndexByte(before, '\n')+1:]
		statement := strings.Repeat("\n", strings.Count(before, "\n")) + strings.Repeat(" ", utf8.RuneCountInString(lastLine)) + script[at.start:at.end]
		if parsed, err := sql.Parse(statement + "\n;SELECT 1"); err == nil && len(parsed.Settings) == 1 {
			s.settings[parsed.Settings[0].Key] = parsed.Settings[0].Value
		} else if err := s.query(ctx, statement); err != nil {
			return pointAt(err, script)
		}
	}
	return nil
}

func (s *session) query(ctx context.Context, query string) error {
	started := time.Now()
	result, err := s.server.Query(ctx, query, s.settings)
	if err != nil {
		return err
	}
	defer result.Close()
	rows, err := s.format.print(s.Out, result)
	if err == nil && s.timed {
		fmt.Fprintf(s.Err, "\n%s in %.3f s\n\n", count(rows, "row"), time.Since(started).Seconds())
	}
	return err
}

// tokens matches a string, a quoted name or a comment, whether closed or not, or else one visible character.
var tokens = regexp.MustCompile(`(?s)'[^']*'?|"[^"]*"?|(--|//)[^\n]*|/\*.*?(\*/|$)|\S`)

// nrqlTokens is the same for NRQL, which also has backticks and backslashes.
var nrqlTokens = regexp.MustCompile(`(?s)'(\\.|[^'\\])*'?|"(\\.|[^"\\])*"?|\x60[^\x60]*\x60?|(--|//)[^\n]*|/\*.*?(\*/|$)|\S`)

// span is where a statement lies in a script, without its semicolon.
type span struct {
	start, end int
	ended      bool // by a semicolon
}

func (s *session) statements(script string) (spans []span) {
	open, pattern := false, tokens
	if s.settings["dialect"] == "nrql" {
		pattern = nrqlTokens
	}
	for _, at := range pattern.FindAllStringIndex(script, -1) {
		switch token := script[at[0]:at[1]]; {
		case token == ";" && open:
			spans[len(spans)-1].end, spans[len(spans)-1].ended, open = at[0], true, false
		case token == ";" || strings.HasPrefix(token, "--") || strings.HasPrefix(token, "//") || strings.HasPrefix(token, "/*") && strings.HasSuffix(token[2:], "*/"):
		case !open:
			spans, open = append(spans, span{start: at[0], end: len(script)}), true
		}
	}
	return spans
}

// pointAt adds to an error the line of the script that it is about, and a mark under the place.
func pointAt(err error, script string) error {
	const contextRunes = 36 // on each side, so that the line does not wrap
	refusal, refused := errors.AsType[*client.Refusal](err)
	lines := strings.Split(script, "\n")
	if !refused || refusal.Position.Line < 1 || refusal.Position.Line > len(lines) {
		return err
	}
	line := []rune(strings.ReplaceAll(strings.TrimSuffix(lines[refusal.Position.Line-1], "\r"), "\t", " "))
	at := min(max(refusal.Position.Column-1, 0), len(line))
	from := max(min(at-contextRunes, len(line)-2*contextRunes), 0)
	to := min(from+2*contextRunes, len(line))
	before, after := printable(string(line[from:at])), printable(string(line[at:to]))
	if from > 0 {
		before = "…" + before
	}
	if to < len(line) {
		after += "…"
	}
	return fmt.Errorf("%w\n  %s%s\n  %s^", err, before, after, strings.Repeat(" ", uniseg.StringWidth(before)))
}
