// Ogham runs every role of the database in one process, and is its command-line client.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/ogham-db/ogham/internal/version"
)

type commands struct {
	Serve   serveCommand   `cmd:"" help:"Run the database."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

func newParser(cli *commands) *kong.Kong {
	return kong.Must(cli, kong.Name("ogham"), kong.Description("A real-time analytics database for event data."),
		kong.DefaultEnvars("OGHAM"), kong.Configuration(readConfigFile), kong.ShortUsageOnError())
}

func main() {
	parser, args := newParser(new(commands)), os.Args[1:]
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	parser.FatalIfErrorf(err)

	// The first signal asks the command to finish. A second one ends the process.
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, restore)
	command.BindTo(ctx, (*context.Context)(nil))
	parser.FatalIfErrorf(command.Run())
}

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Printf("ogham %s (%s, %s/%s)\n", version.Release(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
