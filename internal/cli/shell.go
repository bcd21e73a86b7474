package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/reeflective/readline"

	"github.com/ogham-db/ogham/internal/durable"
)

const shellHelp = `End a query with a semicolon; until then, Enter starts a new line.

  Tab            complete a keyword, table, column or function
  Up, Ctrl-R     find an earlier query
  Ctrl-C         cancel the query
  \d [TABLE]     list the tables, or one table's columns
  \f FORMAT      print rows as table, csv or json
  SET k = v;     set a context key, such as sqlTimeZone, for later queries
  \q, Ctrl-D     leave
`

const listTables = `SELECT TABLE_NAME AS "table" FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = 'druid' ORDER BY 1`

// shell reads queries from the terminal until the user leaves.
func (s *session) shell(ctx context.Context) error {
	if _, err := s.server.Select(ctx, "SELECT 1"); err != nil {
		return err
	}
	signal.Reset() // from here on, an interrupt ends a query and not the program
	s.timed = true
	editor := s.newEditor(ctx)
	fmt.Fprintf(s.Err, "Connected to %s. End a query with a semicolon, or type help.\n", s.server.Address())
	for {
		text, err := editor.Readline()
		if err == nil {
			err = s.obey(ctx, text)
		}
		switch {
		case err == io.EOF: //nolint:errorlint // a wrapped one is a reply that was cut short
			return nil
		case errors.Is(err, readline.ErrInterrupt):
		case err != nil && text == "":
			return err
		case err != nil:
			s.Report(err)
		}
	}
}

func (s *session) newEditor(ctx context.Context) *readline.Shell {
	editor := readline.NewShell()
	for _, option := range []string{"completion-ignore-case", "enable-bracketed-paste"} {
		_ = editor.Config.Set(option, true) // it only fills a map
	}
	editor.Prompt.Primary(func() string { return "ogham> " })
	editor.AcceptMultiline = func(line []rune) bool {
		spans := s.statements(string(line))
		return len(spans) == 0 || spans[len(spans)-1].ended || shellCommand(string(line)) != ""
	}
	editor.Completer = (&completer{server: s.server}).forEditor(ctx)
	// Without a home to keep it in, history lasts for this run.
	if folder, err := os.UserConfigDir(); err == nil && os.MkdirAll(filepath.Join(folder, "ogham"), durable.DirMode) == nil {
		editor.History.AddFromFile("history", filepath.Join(folder, "ogham", "history"))
	}
	return editor
}

// shellCommand returns the first word of a line that is meant for the shell itself, or "" for SQL.
func shellCommand(text string) string {
	words := strings.Fields(strings.ToLower(strings.TrimRight(text, "; \n")))
	if len(words) > 0 && (words[0][0] == '\\' || len(words) == 1 && (words[0] == "help" || words[0] == "exit" || words[0] == "quit")) {
		return words[0]
	}
	return ""
}

// obey carries out one input, and returns io.EOF if that is to leave.
func (s *session) obey(ctx context.Context, text string) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	_, argument, _ := strings.Cut(strings.Trim(text, "; \n"), " ")
	argument = strings.Trim(argument, ` "`)
	switch shellCommand(text) {
	case "":
		return s.run(ctx, text)
	case `\q`, "exit", "quit":
		return io.EOF
	case `\d`:
		if argument == "" {
			return s.query(ctx, listTables)
		}
		return s.query(ctx, fmt.Sprintf(`SELECT COLUMN_NAME AS "column", DATA_TYPE AS "type" FROM INFORMATION_SCHEMA.COLUMNS
			WHERE %s IN (TABLE_NAME, TABLE_SCHEMA || '.' || TABLE_NAME) ORDER BY ORDINAL_POSITION`, sqlString(argument)))
	case `\f`:
		if formats[argument] == nil {
			return errors.New("the formats are table, csv and json")
		}
		s.format = formats[argument]
		return nil
	}
	_, err := fmt.Fprint(s.Err, shellHelp)
	return err
}

func sqlString(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
