package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ogham-db/ogham/internal/chrono"
)

var errUnhealthy = errors.New("the server is up, but a stream needs attention")

// Status is the command that sums up a server's health.
type Status struct {
	Connection
}

// Help adds to the list of flags.
func (Status) Help() string {
	return `The exit code is 3 if the server cannot be reached, and 5 if a stream is failing.

Examples:

	ogham status
	ogham status --url https://ogham.example.com`
}

// Run reads the system tables, and says what they mean.
func (c *Status) Run(ctx context.Context, console Console) error {
	server, err := c.open()
	if err != nil {
		return err
	}
	ask := func(query string) (rows [][]string) {
		if err == nil {
			rows, err = server.Select(ctx, query)
		}
		return rows
	}
	since := sqlString(chrono.FormatISO(time.Now().Add(-24 * time.Hour).UnixMilli()))
	servers := ask(`SELECT MAX(version), COUNT(DISTINCT server), MIN(start_time) FROM sys.servers HAVING COUNT(*) > 0`)
	tables := ask(`SELECT datasource, SUM(num_rows), SUM(num_rows * is_realtime), SUM(is_published), SUM("size" * is_published)
		FROM sys.segments WHERE is_active = 1 AND datasource IN (SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES) GROUP BY 1 ORDER BY 1`)
	streams := ask(`SELECT supervisor_id, source, detailed_state, healthy FROM sys.supervisors ORDER BY 1`)
	running := ask(`SELECT datasource, COUNT(*) FROM sys.tasks WHERE status = 'RUNNING' GROUP BY 1 ORDER BY 1`)
	failed := ask(`SELECT datasource, COUNT(*), LATEST_BY(error_msg, TIME_PARSE(created_time)) FROM sys.tasks
		WHERE status = 'FAILED' AND created_time >= ` + since + ` GROUP BY 1 ORDER BY 1`)
	rejects := ask(`SELECT datasource, COUNT(*), LATEST_BY(reason, __time) FROM sys.rejects
		WHERE __time >= TIME_PARSE(` + since + `) GROUP BY 1 ORDER BY 1`)
	if err != nil {
		return err
	}

	say := func(format string, args ...any) { fmt.Fprintln(console.Out, printable(fmt.Sprintf(format, args...))) }
	if len(servers) == 0 { // they are shown only to those who monitor the cluster
		say("Ogham is up at %s.", server.Address())
	}
	for _, row := range servers {
		started, _ := time.Parse(time.RFC3339, row[2])
		say("Ogham %s is up at %s: %s, started %s.", row[0], server.Address(), count(number(row[1]), "server"), humanize.Time(started))
	}
	say("")
	if err := printTables(console, tables); err != nil {
		return err
	}
	say("")
	for _, row := range streams {
		state := strings.ToLower(strings.ReplaceAll(row[2], "_", " "))
		if row[3] == "1" {
			say("The stream %s, from %s, is %s.", row[0], row[1], state)
		} else {
			say("The stream %s, from %s, is failing: %s. See /druid/indexer/v1/supervisor/%s/status.", row[0], row[1], state, row[0])
			err = errUnhealthy
		}
	}
	for _, row := range running {
		say("Table %s has %s under way.", row[0], count(number(row[1]), "task"))
	}
	for _, row := range failed {
		say("Table %s had %s in the last day (see sys.tasks). The latest: %s", row[0], count(number(row[1]), "failed task"), row[2])
	}
	for _, row := range rejects {
		say("Table %s had %s in the last day (see sys.rejects). The latest: %s", row[0], count(number(row[1]), "bad row"), row[2])
	}
	if err == nil && len(failed)+len(rejects) == 0 {
		say("All is well: no stream is failing, and the last day had no failed task and no bad row.")
	}
	return err
}

func printTables(console Console, tables [][]string) error {
	if len(tables) == 0 {
		_, err := fmt.Fprintln(console.Out, `There are no tables yet. "ogham load FILE" makes one.`)
		return err
	}
	t := newTable(console.Out, heading{name: "table"}, heading{"rows", true}, heading{"live rows", true}, heading{"segments", true}, heading{"size", true})
	for _, row := range tables {
		t.add(row[0], humanize.Comma(number(row[1])), humanize.Comma(number(row[2])), humanize.Comma(number(row[3])), humanize.Bytes(uint64(number(row[4]))))
	}
	return t.flush()
}

// number reads a count or a sum. A null one is zero.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
