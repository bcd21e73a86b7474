package serve

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ogham-db/ogham/internal/cli"
	"github.com/ogham-db/ogham/internal/server"
	"github.com/ogham-db/ogham/internal/server/storage"
)

// Migrate is "ogham migrate".
type Migrate struct {
	Data        string `help:"The data folder of the stopped server." default:"${data}"`
	FromStorage string `help:"The server's --deep-storage, if it had one." placeholder:"URL"`
	Catalog     string `help:"The cluster's PostgreSQL, which must hold no tables of Ogham's yet." required:"" placeholder:"URL"`
	DeepStorage string `help:"The cluster's deep storage." required:"" placeholder:"URL"`
}

// Run copies the data.
func (m *Migrate) Run(ctx context.Context, console cli.Console) error {
	copied, err := storage.Migration{DataDir: m.Data, FromStorage: m.FromStorage, CatalogURL: m.Catalog, DeepStorage: m.DeepStorage}.Run(ctx, server.PublishPushes)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(console.Out, "Copied %s in %s (%s). Start the cluster; it no longer needs %s.\n",
		english.Plural(copied.Tables, "table", ""), english.Plural(copied.Files, "file", ""), humanize.IBytes(uint64(copied.SizeBytes)), m.Data)
	return err
}
