// Package format turns bytes into columns: JSON, delimited text, lines, regular expressions, Parquet, Avro and Protobuf.
//
// A Splitter cuts a file into blocks of whole records, which is cheap, so that many Parsers can read the blocks
// at once. A Parser also reads a stream's records, many into one batch. It appends each value straight to the
// column of its path and type, and its strings point into the bytes that it was given. A record that cannot be
// read becomes a Fault and leaves no trace in the columns. The blocks of a file that carries its own schema are
// parts, which need no Parser.
package format

import (
	"io"
	"regexp"
	"slices"

	"github.com/twmb/avro"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

// Format is an input format that is ready for use, by any number of goroutines.
type Format struct {
	spec     spec.Format
	options  Options
	pickers  []picker
	features jsonFeatures
	pattern  *regexp.Regexp
	text     *dialect // of csv and tsv, and of delimited text that auto found
	guessed  bool     // whether auto found the file to be of a binary format

	decodeMessage    decodeMessage // of avro_stream and protobuf
	avroReaderSchema *avro.Schema
	wrapper          *wrapper // if the spec had the format inside kafka or kinesis
}

// kind is how one type of format is read: by a reader, from text or messages, or by open.
type kind struct {
	// check finds what is wrong with a spec when it is submitted, and prepare what shows only when it is used. Both are optional.
	check   func(spec.Format) error
	prepare func(*Format) error
	// compile, if set, makes the Format out of others.
	compile func(spec.Format, Options) (*Format, error)

	reader func(*Format, *table) recordReader
	cut    func(f *Format, data string) int // the length of the whole records; nil where all of it is one message

	magic string // by which auto knows a file
	open  func(f *Format, content source.Content, whole io.Reader) (partedFile, error)
}

var kinds = map[string]kind{}

// declare adds a type of format. Each does so in its own file.
func declare(name string, k kind) {
	kinds[name] = k
	spec.DeclareFormat(name, spec.FormatRules{Check: k.check, FilesOnly: k.reader == nil && k.compile == nil})
}

// Options tell a format what the schema will do with its columns.
type Options struct {
	// Wants says which top-level fields are worth keeping. Nil means all.
	Wants func(name string) bool
	// DiscoversTypes makes a column even of a field that is only ever null.
	DiscoversTypes bool
	// MarksNulls gives an Explicit leaf of the rows that spell a top-level field out as null.
	MarksNulls bool
	// Timestamp is what the spec says of the time column, which auto completes.
	Timestamp spec.Timestamp
}

const defaultListDelimiter = "\x01"

// Compile checks a format and prepares it.
func Compile(given spec.Format, options Options) (*Format, error) {
	if err := given.Check(); err != nil {
		return nil, err
	}
	if compile := kinds[given.Type].compile; compile != nil {
		return compile(given, options)
	}
	f := &Format{spec: given, options: options}
	var err error
	if f.pickers, err = compilePickers(given.Flatten); err != nil {
		return nil, err
	}
	if prepare := kinds[given.Type].prepare; prepare != nil {
		if err := prepare(f); err != nil {
			return nil, err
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
	return f.spec.Flatten == nil || f.spec.Flatten.UseFieldDiscovery.Or(true) || f.wrapper.adds(name) ||
		slices.ContainsFunc(f.pickers, func(p picker) bool { return p.name == name })
}

// NewParser returns a parser of the format, which must be one that a stream can have.
func (f *Format) NewParser() *Parser {
	t := newTable(f.options.Wants)
	return &Parser{format: f, table: t, records: kinds[f.spec.Type].reader(f, t)}
}
