package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/sql"
)

const stdinName = "-"

// Load is the command that appends files to a table.
type Load struct {
	Files       []string `arg:"" name:"file" optional:"" predictor:"file" help:"CSV, TSV, JSON, Parquet or Avro files, compressed or not. With none, or -, standard input is read."`
	Table       string   `short:"t" env:"-" placeholder:"NAME" help:"The table, which need not exist. The default is the file's name."`
	SkipBadRows bool     `env:"-" help:"Load the good rows, and keep the others in sys.rejects."`
	Connection

	TimeColumn     string   `group:"When a file is ambiguous:" env:"-" placeholder:"NAME" help:"The column that holds each row's time, or none for the time of loading."`
	TimeFormat     string   `group:"When a file is ambiguous:" env:"-" placeholder:"FORMAT" help:"iso, posix, millis, micro, nano, or a pattern such as 'dd.MM.yyyy HH:mm'."`
	DateOrder      string   `group:"When a file is ambiguous:" env:"-" placeholder:"dmy|mdy" help:"How to read a date such as 01/02/2024."`
	DecimalMark    string   `group:"When a file is ambiguous:" env:"-" placeholder:".|," help:"How to read a number such as 1.234."`
	Delimiter      string   `group:"When a file is ambiguous:" env:"-" placeholder:"MARK" help:"What separates cells; \\t is a tab."`
	Encoding       string   `group:"When a file is ambiguous:" env:"-" placeholder:"NAME" help:"The text's encoding, such as windows-1252."`
	SkipHeaderRows *int     `group:"When a file is ambiguous:" env:"-" placeholder:"N" help:"How many lines stand above the header."`
	Columns        []string `group:"When a file is ambiguous:" env:"-" placeholder:"NAME" help:"The columns of a file that has no header."`
	TextColumns    []string `group:"When a file is ambiguous:" env:"-" placeholder:"NAME" help:"Columns that stay text though they look like numbers."`
}

// Help adds to the list of flags.
func (Load) Help() string {
	return `The format, the time column and the types are worked out from the files. Either everything is loaded, or nothing is and the error names the file, the line and the cause.

Examples:

	ogham load orders.csv
	ogham load logs/*.json.gz --table logs --skip-bad-rows
	./export.sh | ogham load --table sales --date-order dmy`
}

// Run uploads the files.
func (c *Load) Run(ctx context.Context, console Console) error {
	if len(c.Files) == 0 {
		if isTerminal(console.In) {
			return usageError("name a file to load")
		}
		c.Files = []string{stdinName}
	}
	totalBytes, err := sizeOf(c.Files)
	if err != nil {
		return err
	}
	table, err := c.table()
	if err != nil {
		return err
	}
	server, err := c.open()
	if err != nil {
		return err
	}
	started := time.Now()
	progress, done := showProgress(console.Err, totalBytes)
	loaded, err := server.Load(ctx, table, openFiles(c.Files, console.In, progress), c.options())
	done()
	if refusal, refused := errors.AsType[*client.Refusal](err); refused && !c.SkipBadRows && badRow.MatchString(refusal.Message) {
		return fmt.Errorf("%w\nNothing was loaded. --skip-bad-rows loads the good rows, and --help lists the flags that say how to read a file.", err) //nolint:staticcheck,revive // sentences for a person
	} else if err != nil {
		return err
	}
	columns := make([]string, len(loaded.Columns))
	for i, column := range loaded.Columns {
		columns[i] = sql.QuoteName(column.Name) + " " + column.Type.String()
	}
	fmt.Fprintf(console.Out, "Loaded %s into %s in %.1f s.\n", count(loaded.Loaded, "row"), printable(sql.QuoteName(table)), time.Since(started).Seconds())
	if len(columns) > 0 {
		fmt.Fprintln(console.Out, "Columns:", printable(strings.Join(columns, ", ")))
	}
	for _, note := range loaded.Notes {
		fmt.Fprintln(console.Out, "Note:", printable(note))
	}
	if loaded.Rejected > 0 {
		fmt.Fprintf(console.Err, "Skipped %s. This query says why:\n  SELECT origin, reason FROM sys.rejects WHERE datasource = %s\n",
			count(loaded.Rejected, "bad row"), printable(sqlString(table)))
	}
	return nil
}

var badRow = regexp.MustCompile(`, (line|row) \d+: `)

var fileEndings = regexp.MustCompile(`(?i)(\.(csv|tsv|psv|tab|txt|log|json|jsonl|ndjson|parquet|avro))?(\.(gz|zst|zstd|bz2|xz|lz4|sz|zip))?$`)

func (c *Load) table() (name string, err error) {
	if c.Table != "" {
		return c.Table, nil
	}
	for i, path := range c.Files {
		own := fileEndings.ReplaceAllString(filepath.Base(path), "")
		switch {
		case path == stdinName || own == "" || strings.HasPrefix(path, "/dev/"):
			return "", usageError("this input has no name to give the table, so name one with --table")
		case i > 0 && own != name:
			return "", usageError("the files have different names, so name their table with --table")
		}
		name = own
	}
	return name, nil
}

func (c *Load) options() url.Values {
	options := url.Values{"columns": c.Columns, "textColumns": c.TextColumns, "skipBadRows": {strconv.FormatBool(c.SkipBadRows)}}
	for name, value := range map[string]string{
		"timeColumn": c.TimeColumn, "timeFormat": c.TimeFormat, "dateOrder": c.DateOrder, "decimalMark": c.DecimalMark,
		"delimiter": strings.ReplaceAll(c.Delimiter, `\t`, "\t"), "encoding": c.Encoding,
	} {
		if value != "" {
			options.Set(name, value)
		}
	}
	if c.SkipHeaderRows != nil {
		options.Set("skipHeaderRows", strconv.Itoa(*c.SkipHeaderRows))
	}
	return options
}

// sizeOf checks that the files are there before any is sent. The size is -1 if a pipe is among them.
func sizeOf(paths []string) (totalBytes int64, err error) {
	known := true
	for _, path := range paths {
		if path == stdinName {
			known = false
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return 0, err
		}
		if info.IsDir() {
			return 0, errs.Invalid("%s is a folder; name its files, as in %s", path, filepath.Join(path, "*"))
		}
		totalBytes, known = totalBytes+info.Size(), known && info.Mode().IsRegular()
	}
	if !known || totalBytes == 0 {
		return -1, nil
	}
	return totalBytes, nil
}

// openFiles opens one file at a time, and copies what is read from it to progress.
func openFiles(paths []string, stdin io.Reader, progress io.Writer) iter.Seq2[work.File, error] {
	return func(yield func(work.File, error) bool) {
		for _, path := range paths {
			name, content, err := "standard input", io.NopCloser(stdin), error(nil)
			if path != stdinName {
				name = path
				content, err = os.Open(path)
			}
			if err != nil {
				yield(work.File{}, err)
				return
			}
			more := yield(work.File{Name: printable(name), Content: io.TeeReader(content, progress)}, nil)
			content.Close()
			if !more {
				return
			}
		}
	}
}

// showProgress counts bytes on a terminal, and goes on showing the time while the server stores the rows.
func showProgress(out io.Writer, totalBytes int64) (progress io.Writer, done func()) {
	if !isTerminal(out) {
		return io.Discard, func() {}
	}
	const refresh = 100 * time.Millisecond
	bar := progressbar.NewOptions64(-1, progressbar.OptionSetWriter(out), progressbar.OptionShowBytes(true), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(refresh), progressbar.OptionSetSpinnerChangeInterval(refresh), progressbar.OptionSpinnerType(14),
		progressbar.OptionShowTotalBytes(false), progressbar.OptionClearOnFinish(), progressbar.OptionSetDescription("Sending"))
	return &meter{bar: bar, totalBytes: totalBytes}, func() { _ = bar.Finish() }
}

type meter struct {
	bar                   *progressbar.ProgressBar
	sentBytes, totalBytes int64
}

func (m *meter) Write(p []byte) (int, error) {
	before := m.sentBytes * 100 / m.totalBytes
	m.sentBytes += int64(len(p))
	switch percent := m.sentBytes * 100 / m.totalBytes; {
	case percent >= 100:
		m.bar.Describe("Storing rows")
	case percent > before:
		m.bar.Describe(fmt.Sprintf("Sending, %d%%", percent))
	}
	_ = m.bar.Add(len(p)) // a display that fails must not fail the load
	return len(p), nil
}
