package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ogham-db/ogham/internal/cluster/backup"
	"github.com/ogham-db/ogham/internal/durable"
)

// Backup is "ogham backup".
type Backup struct {
	File string `arg:"" help:"The archive to write, or - for standard output." predictor:"file"`
	Connection
}

// Help implements kong.HelpProvider.
func (*Backup) Help() string {
	return `The archive holds every table as of one moment, with all that was acknowledged before the command began,
and the supervisors, lookups and settings. It can hold passwords. Ingestion and queries go on meanwhile.

Examples:
  ogham backup monday.tar
  ogham backup - | ssh vault 'cat > monday.tar'`
}

// Run writes the archive, checking it on the way. A file appears only if it is sound.
func (b *Backup) Run(ctx context.Context, console Console) error {
	if _, err := os.Lstat(b.File); err == nil && b.File != "-" {
		return usageError(b.File + " already exists: name a new file")
	} else if b.File == "-" && isTerminal(console.Out) {
		return usageError("an archive cannot be written to a terminal: name a file")
	}
	server, err := b.open()
	if err != nil {
		return err
	}
	archive, err := server.Backup(ctx)
	if err != nil {
		return err
	}
	defer archive.Close()
	var manifest backup.Manifest
	write := func(w io.Writer) (err error) {
		manifest, err = backup.Verify(ctx, io.TeeReader(archive, w))
		return err
	}
	if b.File == "-" {
		err = write(console.Out)
	} else {
		_, err = durable.WriteFile(durable.OS, b.File, write)
	}
	if err != nil {
		return fmt.Errorf("no backup was made (the server's log may say more): %w", err)
	}
	fmt.Fprintf(console.Err, "Backed up %s.\n", describeBackup(manifest))
	return nil
}

// Restore is "ogham restore".
type Restore struct {
	File string `arg:"" help:"The archive to read, or - for standard input." predictor:"file"`
	Data string `help:"The data folder to make. It must hold no data yet." default:"${data}"`
}

// Help implements kong.HelpProvider.
func (*Restore) Help() string {
	return `To restore into a cluster, run "ogham migrate" on the folder afterwards.

Examples:
  ogham restore monday.tar --data restored && ogham serve --data restored`
}

// Run makes the data folder.
func (r *Restore) Run(ctx context.Context, console Console) error {
	archive := console.In
	if r.File != "-" {
		file, err := os.Open(r.File)
		if err != nil {
			return err
		}
		defer file.Close()
		archive = file
	}
	manifest, err := backup.Restore(ctx, archive, r.Data)
	if err != nil {
		return err
	}
	fmt.Fprintf(console.Err, "Restored %s into %s.\n", describeBackup(manifest), printable(r.Data))
	return nil
}

func describeBackup(m backup.Manifest) string {
	return fmt.Sprintf("%s (%s) as of %s", count(int64(m.Segments), "segment"), humanize.IBytes(uint64(m.SizeBytes)), m.Taken.Format(time.RFC3339))
}
