package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ogham-db/ogham/internal/cluster/verify"
	"github.com/ogham-db/ogham/internal/server/storage"
)

// loggedProgressPeriod is how often progress is printed where a line cannot be redrawn.
const loggedProgressPeriod = 10 * time.Second

var errUnsound = errors.New("the installation is not sound")

// Verify is "ogham verify".
type Verify struct {
	Folder      string `arg:"" optional:"" predictor:"file" help:"The data folder of a stopped server. Without it, the server or cluster at --url is checked."`
	DeepStorage string `help:"The stopped server's --deep-storage, if it had one." placeholder:"URL"`
	Connection
}

// Help implements kong.HelpProvider.
func (*Verify) Help() string {
	return `It reads the catalog, every file in deep storage, the push logs and all cached copies, and checks each checksum.
Each problem is a line of output. The exit code is 0 if all is sound or was repaired, and 5 if not.

Examples:
  ogham verify
  ogham verify ogham-data`
}

// Run prints the findings as they come, and then the totals.
func (v *Verify) Run(ctx context.Context, console Console) error {
	report := &verifyReport{Console: console, redraws: isTerminal(console.Err), shown: time.Now()}
	err := v.check(ctx, report.take)
	if report.wipe(); err != nil {
		return err
	}
	fmt.Fprintf(console.Err, "Checked %s (%s): %s, %d repaired.\n",
		count(int64(report.last.Files), "file"), humanize.IBytes(uint64(report.last.SizeBytes)), count(report.problems, "problem"), report.repaired)
	if others := int64(report.last.Unreferenced); others > 0 {
		fmt.Fprintf(console.Err, "Not checked: %s that no table refers to, being written or due to be swept.\n", count(others, "file"))
	}
	if report.problems > report.repaired {
		return errUnsound
	}
	return nil
}

func (v *Verify) check(ctx context.Context, receive func(verify.Update) error) error {
	if v.Folder != "" {
		return storage.VerifyFolder(ctx, v.Folder, v.DeepStorage, receive)
	}
	running, err := v.open()
	if err != nil {
		return err
	}
	return running.Verify(ctx, receive)
}

type verifyReport struct {
	Console
	redraws            bool
	shown              time.Time
	last               verify.Update
	problems, repaired int64
}

func (r *verifyReport) take(update verify.Update) error {
	r.last = update
	r.wipe()
	for _, finding := range update.Findings {
		line := finding.Problem
		if finding.Table != "" {
			line = "table " + finding.Table + ": " + line
		}
		if finding.Server != "" {
			line = "server " + finding.Server + ": " + line
		}
		if r.problems++; finding.Repaired {
			line, r.repaired = line+" (repaired)", r.repaired+1
		}
		if _, err := fmt.Fprintln(r.Out, printable(line)); err != nil {
			return err
		}
	}
	progress := fmt.Sprintf("%s of %s in deep storage checked",
		humanize.IBytes(uint64(min(update.SizeBytes, update.StoredBytes))), humanize.IBytes(uint64(update.StoredBytes)))
	if r.redraws {
		fmt.Fprint(r.Err, progress)
	} else if time.Since(r.shown) >= loggedProgressPeriod {
		fmt.Fprintln(r.Err, progress)
		r.shown = time.Now()
	}
	return nil
}

func (r *verifyReport) wipe() {
	if r.redraws {
		fmt.Fprint(r.Err, "\r\x1b[K")
	}
}
