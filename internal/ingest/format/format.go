// Package format turns bytes into columns: JSON, delimited text, lines and regular expressions.
//
// A Splitter cuts a file into blocks of whole records, which is cheap, so that many Parsers can read the blocks
// at once. A Parser also reads a stream's records, many into one batch. It appends each value straight to the
// column of its path and type, and its strings point into the bytes that it was given. A record that cannot be
// read becomes a Fault and leaves no trace in the columns.
package format

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

// Format is an input format that is ready for use, by any number of goroutines.
type Format struct {
	spec    spec.Format
	options Options
	pickers []picker
	pattern *regexp.Regexp
	text    *dialect // of csv and tsv, and of delimited text that auto found
}

// Options tell a format what the schema will do with its columns.
type Options struct {
	// Wants says which top-level fields are worth keeping. Nil means all.
	Wants func(name string) bool
	// DiscoversTypes makes a column even of a field that is only ever null.
	DiscoversTypes bool
	// Timestamp is what the spec says of the time column, which auto completes.
	Timestamp spec.Timestamp
}

const defaultListDelimiter = "\x01"

// Compile checks a format and prepares it.
func Compile(given spec.Format, options Options) (*Format, error) {
	if err := given.Check(); err != nil {
		return nil, err
	}
	f := &Format{spec: given, options: options}
	var err error
	if f.pickers, err = compilePickers(given.Flatten); err != nil {
		return nil, err
	}
	switch given.Type {
	case "csv", "tsv":
		f.text = &dialect{
			delimiter: ",", quotes: true, listDelimiter: cmp.Or(given.ListDelimiter, defaultListDelimiter),
			skipLines: int(given.SkipHeaderRows), hasHeader: bool(given.FindColumnsFromHeader || given.HasHeaderRow),
			names: given.Columns, tryNumbers: bool(given.TryParseNumbers),
		}
		if given.Type == "tsv" {
			f.text.delimiter, f.text.quotes = cmp.Or(given.Delimiter, "\t"), false
		}
	case "regex":
		if f.pattern, err = regexp.Compile(`^(?:` + given.Pattern + `)$`); err != nil {
			return nil, errs.Invalid("the pattern of inputFormat cannot be used: %w", err)
		}
	}
	return f, checkNames(given.Columns)
}

func checkNames(names []string) error {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] && name != "" {
			return errs.Invalid("there are two columns named [%s]", name)
		}
		seen[name] = true
	}
	return nil
}

// Discovers reports whether a field that the schema does not list may become a column.
func (f *Format) Discovers(name string) bool {
	return f.spec.Flatten == nil || f.spec.Flatten.UseFieldDiscovery.Or(true) ||
		slices.ContainsFunc(f.pickers, func(p picker) bool { return p.name == name })
}

// NewParser returns a parser of the format, which must not be auto.
func (f *Format) NewParser() *Parser {
	p := &Parser{table: newTable(f.options.Wants)}
	switch {
	case f.text != nil:
		p.records = &delimitedReader{table: p.table, dialect: f.text}
	case f.spec.Type == "lines" || f.spec.Type == "regex":
		p.records = newLineReader(p.table, f)
	default:
		flattens := f.spec.Flatten != nil && f.spec.Flatten.UseFieldDiscovery.Or(true)
		p.table.keepsNullColumns = f.options.DiscoversTypes || f.spec.KeepNullColumns.Or(flattens)
		p.records = &jsonReader{table: p.table, pickers: f.pickers}
	}
	return p
}
