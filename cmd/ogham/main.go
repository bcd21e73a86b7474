// Ogham runs every role of the database in one process, and is its command-line client.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"

	"github.com/ogham-db/ogham/internal/cli"
	"github.com/ogham-db/ogham/internal/cli/serve"
	"github.com/ogham-db/ogham/internal/version"
)

type commands struct {
	Demo       cli.Demo       `cmd:"" help:"Run the database with made-up events streaming in."`
	Serve      serve.Command  `cmd:"" help:"Run the database."`
	Cluster    serve.Cluster  `cmd:"" help:"Run a cluster of processes on this machine."`
	Migrate    serve.Migrate  `cmd:"" help:"Copy a stopped server's data into a cluster."`
	Load       cli.Load       `cmd:"" help:"Append files to a table."`
	Import     cli.Import     `cmd:"" help:"Move from another database."`
	SQL        cli.SQL        `cmd:"" name:"sql" help:"Run a query, or open a shell."`
	Tail       cli.Tail       `cmd:"" help:"Follow a query as rows arrive."`
	Backup     cli.Backup     `cmd:"" help:"Write all of a running server's data to one archive."`
	Restore    cli.Restore    `cmd:"" help:"Make a data folder of an archive."`
	Status     cli.Status     `cmd:"" help:"Sum up a server's health."`
	Verify     cli.Verify     `cmd:"" help:"Check every stored byte, of a running server or a stopped one."`
	Tenant     cli.Tenants    `cmd:"" help:"Manage tenants."`
	User       cli.Users      `cmd:"" help:"Manage users."`
	Role       cli.Roles      `cmd:"" help:"Manage roles."`
	Key        cli.Keys       `cmd:"" help:"Manage API keys."`
	Whoami     cli.WhoAmI     `cmd:"" help:"Say who the server takes you for."`
	Inspect    cli.Inspect    `cmd:"" help:"Explain a segment's bytes by column."`
	Completion cli.Completion `cmd:"" help:"Print what makes a shell complete commands and flags."`
	Version    versionCommand `cmd:"" help:"Print the version."`
}

func newParser(all *commands) *kong.Kong {
	return kong.Must(all, append(serve.Options(),
		kong.Name("ogham"), kong.Description("A real-time analytics database for event data. Start with \"ogham demo\"."))...)
}

func main() {
	console := cli.Console{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	if err := run(console, os.Args[1:]); err != nil {
		os.Exit(console.Report(err))
	}
}

func run(console cli.Console, args []string) error {
	parser := newParser(new(commands))
	kongplete.Complete(parser, kongplete.WithPredictor("file", complete.PredictFiles("*")))
	command, err := parser.Parse(respelled(args))
	if err != nil {
		return err
	}

	return serve.Run(command, console)
}

// respelled gives arguments in the parser's terms.
func respelled(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return append(args[1:], "--help")
	case args[0] == "--version": // as the roles' own programs spell it
		return []string{"version"}
	}
	for i, arg := range args {
		if args[0] == "sql" && strings.HasPrefix(arg, "--") && strings.Contains(arg, "\n") {
			args[i] = " " + arg // a query that begins with a comment, and no flag
		}
	}
	return args
}

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Printf("ogham %s (%s, %s/%s)\n", version.Release(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
