package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/client/druidimport"
)

// Import is "ogham import".
type Import struct {
	Druid ImportDruid `cmd:"" help:"Copy tables, rules and lookups from Apache Druid, and take over its Kafka supervisors."`
}

// ImportDruid is "ogham import druid".
type ImportDruid struct {
	Router string   `arg:"" help:"The address of Druid's router, such as http://druid:8888."`
	Tables []string `arg:"" name:"table" optional:"" help:"The tables to copy. The default is all."`

	TakeOver  bool          `env:"-" help:"Suspend the tables' Kafka supervisors in Druid, and go on in Ogham from their offsets."`
	Lookups   bool          `env:"-" negatable:"" default:"true" help:"Copy all lookups."`
	Overwrite bool          `env:"-" help:"Replace or remove the rows, rules and lookups in Ogham that differ from Druid's."`
	Journal   string        `env:"-" default:"druid-import.jsonl" placeholder:"FILE" predictor:"file" help:"The file that lets a later run resume: druid-import.jsonl."`
	Parallel  int           `env:"-" default:"2" help:"How many time chunks to copy at once."`
	Timeout   time.Duration `env:"-" default:"15m" help:"How long Druid may take to send a segment, or its tasks to publish."`

	DruidUser     string `placeholder:"NAME" help:"The user to sign in to Druid as."`
	DruidPassword string `placeholder:"PASSWORD" help:"That user's password or, with no user, a Bearer token. The variable keeps it out of the list of processes."`
	Connection
}

// Help implements kong.HelpProvider.
func (*ImportDruid) Help() string {
	return `Each time chunk is replaced whole and checked by its counts and sums. Run it again to resume, or to copy what has changed.
Without --take-over, nothing in Druid is changed.

Examples:
  ogham import druid http://druid:8888
  ogham import druid http://druid:8888 clicks --take-over`
}

// Run prints progress to standard error, and outcomes to standard output.
func (c *ImportDruid) Run(ctx context.Context, console Console) error {
	if c.Parallel < 1 || c.Timeout < time.Second {
		return usageError("--parallel must be at least 1, and --timeout at least 1s")
	}
	druid, err := client.New(c.Router, c.DruidPassword)
	if err != nil {
		return usageError("the address of Druid's router must look like http://druid:8888")
	}
	ogham, err := c.open()
	if err != nil {
		return err
	}
	if druid.Address() == ogham.Address() {
		return usageError("Druid and Ogham have the same address; name Ogham's with --url")
	}
	printer := func(to io.Writer) func(string) {
		return func(line string) { fmt.Fprintln(to, printable(line)) }
	}
	return druidimport.Run(ctx, druidimport.Config{
		Druid: druid.As(c.DruidUser, ""), Ogham: ogham, Journal: c.Journal, Tables: c.Tables, Lookups: c.Lookups, TakeOver: c.TakeOver,
		Overwrite: c.Overwrite, Parallel: c.Parallel, Patience: c.Timeout, Progress: printer(console.Err), Result: printer(console.Out),
	})
}
