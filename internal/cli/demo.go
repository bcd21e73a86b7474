package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/server"
)

const (
	demoTable   = "demo_visits"
	demoListen  = "127.0.0.1:8888"
	demoHistory = 24 * time.Hour
	demoTick    = 500 * time.Millisecond
	demoQuery   = "SELECT country, COUNT(*) AS visits, ROUND(SUM(revenue)) AS revenue FROM " + demoTable + " GROUP BY 1 ORDER BY 2 DESC"
)

// Demo is the command that runs a server with made-up events.
type Demo struct {
	// No variable applies, so that made-up rows never land in a real server's folder.
	Data   string `env:"-" placeholder:"FOLDER" predictor:"file" help:"A folder to keep the data in. The default is a temporary one, removed at the end."`
	Listen string `env:"-" default:"127.0.0.1:8888" help:"The address on this machine to listen on."`
}

// Help adds to the list of flags.
func (Demo) Help() string {
	return `The table "demo_visits" starts with a day of a web shop's traffic, and grows until you press Ctrl-C.

Examples:

	ogham demo
	ogham demo --data ./demo --listen 127.0.0.1:9000`
}

// Run serves until ctx ends.
func (c *Demo) Run(ctx context.Context, console Console) (err error) {
	folder := c.Data
	if folder == "" {
		if folder, err = os.MkdirTemp("", "ogham-demo-"); err != nil {
			return err
		}
		defer os.RemoveAll(folder)
	}
	log := slog.New(slog.NewTextHandler(console.Err, &slog.HandlerOptions{Level: slog.LevelWarn}))
	running, err := server.Start(ctx, server.Config{DataDir: folder, Listen: c.Listen, Log: log})
	if err != nil {
		return err
	}
	if err = c.feed(ctx, console, running.URL(), running.AdminToken()); ctx.Err() != nil {
		err = nil // this is how a demo ends
	}
	return errors.Join(err, running.Close())
}

func (c *Demo) feed(ctx context.Context, console Console, address, token string) error {
	api, err := client.New(address, token)
	if err != nil {
		return err
	}
	from, isNew, err := demoStart(ctx, api)
	if err == nil && isNew {
		err = addDemoRules(ctx, api)
	}
	if err != nil {
		return err
	}
	traffic := newShop(from)
	catchUp := func() error {
		for events := range traffic.until(time.Now()) {
			if _, err := api.Push(ctx, demoTable, "", events); err != nil {
				return err
			}
		}
		trace, err := shopTrace(time.Now())
		if err != nil {
			return err
		}
		return api.SendTraces(ctx, trace)
	}
	if err = catchUp(); err == nil && isNew {
		err = addDemoDocuments(ctx, api)
	}
	if err != nil {
		return err
	}
	command := "ogham sql"
	if c.Listen != demoListen {
		command += " --url " + address
	}
	fmt.Fprintf(console.Out, "Ogham is ready at %s\nMade-up events are streaming into the table %s.\n"+
		"Open that address for a live dashboard, an alert, a service level and a service map. Or, in another terminal, try:\n\n  %s '%s'\n\nPress Ctrl-C to stop.\n",
		address, demoTable, command, demoQuery)
	for ticks := time.Tick(demoTick); err == nil; {
		select {
		case <-ticks:
			err = catchUp()
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

// demoStart returns where the events should begin: a day ago, or after those of an earlier run.
func demoStart(ctx context.Context, api *client.Client) (from time.Time, isNew bool, err error) {
	from = time.Now().Add(-demoHistory)
	tables, err := api.Select(ctx, listTables)
	if err != nil || !slices.ContainsFunc(tables, func(row []string) bool { return row[0] == demoTable }) {
		return from, true, err
	}
	rows, err := api.Select(ctx, "SELECT TIMESTAMP_TO_MILLIS(MAX(__time)) FROM "+demoTable)
	if err != nil {
		return from, false, err
	}
	return time.UnixMilli(max(from.UnixMilli(), number(rows[0][0]))), false, nil
}
