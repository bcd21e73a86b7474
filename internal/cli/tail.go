package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/term"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/wait"
)

const (
	firstReconnectPause, longestReconnectPause = 250 * time.Millisecond, 8 * time.Second
	// rememberedRows is how many printed rows are known again in a later snapshot, which has at most as many.
	rememberedRows = 100_000
)

// Tail is the command that follows a standing query.
type Tail struct {
	Query   string `arg:"" help:"The query, or the name of a table whose new rows to print."`
	New     bool   `help:"Leave out the rows that a filter matched before now."`
	Watch   bool   `short:"w" help:"Show the whole answer, redrawn at each change, in place of new and changed rows."`
	Format  string `short:"f" enum:"table,csv,json" default:"table" help:"How to print rows: table, csv, or json for one object on each line."`
	Dialect string `help:"The query's language, if it is not Druid SQL." placeholder:"NAME"`
	Connection
}

// Help adds to the list of flags.
func (Tail) Help() string {
	return `Examples:

	ogham tail logs
	ogham tail --new "SELECT __time, message FROM logs WHERE SEARCH('timeout')"
	ogham tail --watch "SELECT page, COUNT(*) FROM clicks WHERE __time > CURRENT_TIMESTAMP - INTERVAL '5' MINUTE GROUP BY 1 ORDER BY 2 DESC LIMIT 10"`
}

// Run follows the query until it is interrupted, and connects again whenever that may help.
func (c *Tail) Run(ctx context.Context, console Console) error {
	server, err := c.open()
	if err != nil {
		return err
	}
	query, err := c.standingQuery()
	if err != nil {
		return err
	}
	show := (&rowPrinter{out: bufio.NewWriter(console.Out), format: c.Format}).show
	if c.Watch {
		show = (&watcher{out: console.Out, format: formats[c.Format]}).show
	}
	var columns []client.Column
	lastID, begun := "", false
	backoff := wait.Backoff{First: firstReconnectPause, Longest: longestReconnectPause}
	for {
		for event, failure := range server.Live(ctx, lastID, query) {
			if err = failure; err != nil {
				break
			}
			if event.Kind == "snapshot" {
				if slices.Equal(event.Columns, columns) && query.Settings["liveHistory"] != nil {
					fmt.Fprintln(console.Err, "The query has started again, so some rows may have been left out.")
				}
				columns = event.Columns
			}
			if event.ID != "" {
				lastID = event.ID
			}
			backoff.Reset()
			if begun = true; event.Kind != "heartbeat" {
				if err := show(event); err != nil {
					return err
				}
			}
		}
		if !begun || errs.KindOf(err) != errs.Unavailable {
			return pointAt(err, query.Query)
		}
		pause := backoff.Next()
		if pause == firstReconnectPause {
			fmt.Fprintf(console.Err, "Connecting again: %s\n", printable(err.Error()))
		}
		if !wait.For(ctx, pause) {
			return ctx.Err()
		}
	}
}

func (c *Tail) standingQuery() (client.StandingQuery, error) {
	query := client.StandingQuery{Query: c.Query, Settings: map[string]any{}}
	words := strings.Fields(c.Query)
	switch {
	case len(words) == 0:
		return query, usageError("the query is empty")
	case len(words) == 1:
		query.Query = `SELECT * FROM "` + strings.ReplaceAll(words[0], `"`, `""`) + `"`
	case c.Dialect != "":
		query.Settings["dialect"] = c.Dialect
	}
	if c.New || len(words) == 1 {
		query.Settings["liveHistory"] = false
	}
	return query, nil
}

var errRaggedRow = errors.New("the server sent a row that does not match the columns")

func checkRows(rows [][]client.Value, columns []client.Column) error {
	if slices.ContainsFunc(rows, func(row []client.Value) bool { return len(row) != len(columns) }) {
		return errRaggedRow
	}
	return nil
}

// rowPrinter prints each row that is new or has changed.
type rowPrinter struct {
	out     *bufio.Writer
	format  string
	columns []client.Column
	print   func([]client.Value)
	flush   func()
	printed []uint64 // hashes of the latest rows
}

func (p *rowPrinter) show(event *client.Event) error {
	known := map[uint64]int{}
	if event.Kind == "snapshot" {
		p.begin(event.Columns)
		for _, hash := range p.printed {
			known[hash]++
		}
		p.printed = nil
	}
	if err := checkRows(event.Rows, p.columns); err != nil {
		return err
	}
	for _, row := range event.Rows {
		hash := xxhash.Sum64(fmt.Appendf(nil, "%q", row))
		if p.printed = append(p.printed, hash); known[hash] > 0 {
			known[hash]--
		} else {
			p.print(row)
		}
	}
	p.printed = p.printed[max(len(p.printed)-rememberedRows, 0):]
	if p.flush != nil && len(event.Rows) > 0 { // a table's heading waits for rows to size it
		p.flush()
	}
	return p.out.Flush()
}

// begin prints a heading, unless the columns are as before.
func (p *rowPrinter) begin(columns []client.Column) {
	switch {
	case slices.Equal(columns, p.columns):
	case p.format == "json":
		p.print = func(row []client.Value) { fmt.Fprintf(p.out, "%s\n", jsonObject(columns, row)) }
	default:
		p.print, p.flush = formats[p.format](p.out, columns)
	}
	p.columns = columns
}

// watcher prints the whole answer after each change: over the one before, on a terminal.
type watcher struct {
	out    io.Writer
	format format
	answer client.Answer
}

func (w *watcher) show(event *client.Event) error {
	const clearScreen, headingLines = "\x1b[H\x1b[2J", 3
	w.answer.Apply(event)
	out, rows := bufio.NewWriter(w.out), w.answer.Rows()
	if err := checkRows(rows, w.answer.Columns); err != nil {
		return err
	}
	if isTerminal(w.out) {
		fmt.Fprint(out, clearScreen)
		if _, height, err := term.GetSize(int(w.out.(*os.File).Fd())); err == nil && height > headingLines {
			rows = rows[:min(len(rows), height-headingLines)]
		}
	}
	printRow, end := w.format(out, w.answer.Columns)
	for _, row := range rows {
		printRow(row)
	}
	if end(); !isTerminal(w.out) {
		fmt.Fprintln(out)
	}
	return out.Flush()
}
