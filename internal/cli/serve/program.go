package serve

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	_ "gocloud.dev/blob/azureblob" // the drivers are large, so only programs link them
	_ "gocloud.dev/blob/gcsblob"
	_ "gocloud.dev/blob/s3blob"

	"github.com/ogham-db/ogham/internal/cli"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	_ "github.com/ogham-db/ogham/internal/ingest/source/cloud"
	"github.com/ogham-db/ogham/internal/version"
)

// Options returns what a parser of these commands needs.
func Options() []kong.Option {
	return []kong.Option{
		kong.DefaultEnvars("OGHAM"), kong.Configuration(ReadConfigFile), kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Vars{"data": "./ogham-data", "listen": "127.0.0.1:8888"},
	}
}

// Run runs a parsed command. The first signal asks it to finish, and a second one ends the process.
func Run(command *kong.Context, console cli.Console) error {
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, restore)
	command.BindTo(ctx, (*context.Context)(nil))
	return command.Run(console)
}

// oneRole is the command line of a program that runs a single role.
type oneRole struct {
	Flags   `embed:""`
	Version kong.VersionFlag `help:"Print the version." env:"-"`

	role discovery.Role
}

func (o *oneRole) Run(ctx context.Context) error {
	return (&Command{Roles: []role{role(o.role)}, Flags: o.Flags}).Run(ctx)
}

// Main is the whole of a one-role program, which listens on a port of loopback by default.
func Main(only discovery.Role, port string) {
	name, console := strings.ToLower(string(only)), cli.Console{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	command, err := kong.Must(&oneRole{role: only}, append(Options(),
		kong.Name(name), kong.Description("Runs the role of "+name+" in an Ogham cluster."),
		kong.Vars{"data": "./ogham-" + name, "listen": "127.0.0.1:" + port, "version": "ogham " + version.Release()},
	)...).Parse(os.Args[1:])
	if err == nil {
		err = Run(command, console)
	}
	if err != nil {
		os.Exit(console.Report(err))
	}
}
