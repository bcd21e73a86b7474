// Package cli holds the commands that people type, such as demo, load and sql.
//
// Results go to standard output, and everything else to standard error. Text from data or from a server is
// never printed raw, so that it cannot drive a terminal.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/client/druidimport"
	"github.com/ogham-db/ogham/internal/errs"
)

// Console is where a command reads and writes.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Connection is the flags of every command that calls a server.
type Connection struct {
	URL    string `help:"The server's address." default:"http://127.0.0.1:8888"`
	Token  string `help:"An API key, the admin token, or the password of --user. The variable keeps it out of the list of processes." placeholder:"TOKEN"`
	User   string `help:"The user to sign in as, or outside the default tenant TENANT/USER." placeholder:"NAME"`
	Tenant string `help:"The tenant in which an operator acts." placeholder:"NAME"`
}

// startPatience lets a command follow "ogham serve &" at once.
const startPatience = 2 * time.Second

func (c Connection) open() (*client.Client, error) {
	server, err := client.New(c.URL, c.Token)
	if err != nil {
		return nil, err
	}
	return server.As(c.User, c.Tenant).AwaitingStart(startPatience), nil
}

// The exit codes, which scripts rely on.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitUnreachable = 3
	exitDenied      = 4
	exitUnhealthy   = 5
	exitInterrupted = 130
)

// usageError is a mistake in the command line that only shows once the command runs.
type usageError string

func (e usageError) Error() string { return string(e) }

// Report prints why a command failed, and returns the exit code.
func (c Console) Report(err error) int {
	code, message := exitFailed, printableLines(err.Error())
	refusal, refused := errors.AsType[*client.Refusal](err)
	_, unparsed := errors.AsType[*kong.ParseError](err)
	_, misused := errors.AsType[usageError](err)
	switch {
	case unparsed || misused:
		code, message = exitUsage, message+"\nAdd --help to see the options and some examples."
	case errors.Is(err, context.Canceled):
		code, message = exitInterrupted, "interrupted"
	case errors.Is(err, errUnhealthy), errors.Is(err, errUnsound):
		code = exitUnhealthy
	case errors.Is(err, client.ErrNobodyListens):
		code, message = exitUnreachable, message+"\nStart one with \"ogham serve\", or name another with --url."
	case errs.KindOf(err) == errs.Unavailable || refused && refusal.Status == http.StatusServiceUnavailable:
		code = exitUnreachable
	case refused && refusal.Status == http.StatusUnauthorized:
		code, message = exitDenied, message+"\nPut a key or token in OGHAM_TOKEN, or a password there and its user in OGHAM_USER."
	case refused && refusal.Status == http.StatusForbidden, errors.Is(err, druidimport.ErrDenied):
		code = exitDenied
	}
	fmt.Fprintln(c.Err, "error:", message)
	return code
}

// Besides control characters, these match the marks that break a line or reorder what follows them.
var (
	controls          = regexp.MustCompile(`[\p{Cc}\x{2028}-\x{202E}\x{2066}-\x{2069}]`)
	controlsAndBreaks = regexp.MustCompile(`\r\n|` + controls.String())
)

// printable spells out control characters, as \n or \x1b.
func printable(text string) string {
	return controls.ReplaceAllStringFunc(text, func(control string) string {
		quoted := strconv.QuoteToASCII(control)
		return quoted[1 : len(quoted)-1]
	})
}

// printableLines is printable, but keeps tabs and line breaks.
func printableLines(text string) string {
	return controlsAndBreaks.ReplaceAllStringFunc(text, func(control string) string {
		if control == "\t" || control == "\n" || control == "\r\n" {
			return control
		}
		return printable(control)
	})
}

// count gives "1 row" or "1,234 rows".
func count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}
