package lookup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"sync/atomic"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/format"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

// fileJSON is Druid's extractionNamespace of type uri.
type fileJSON struct {
	URI, URIPrefix, FileRegex string
	NamespaceParseSpec        struct {
		Format                                               string
		Columns                                              []string
		KeyColumn, ValueColumn, KeyFieldName, ValueFieldName string
		Delimiter, ListDelimiter                             string
		HasHeaderRow                                         spec.Bool
		SkipHeaderRows                                       *spec.Int
	}
}

// fileLoader reads one file, or the newest under a prefix.
type fileLoader struct {
	source spec.Source
	names  *regexp.Regexp
	// The format is nil for simpleJson. Without names, the key and the value are the first two columns.
	format             *format.Format
	keyName, valueName string
}

func newFileLoader(j fileJSON) (loader, error) {
	if (j.URI == "") == (j.URIPrefix == "") || j.URI != "" && j.FileRegex != "" {
		return nil, errs.Invalid("an extractionNamespace of type uri needs either a uri, or a uriPrefix with any fileRegex")
	}
	l := new(fileLoader)
	var err error
	if l.source, err = spec.SourceAt(j.URI+j.URIPrefix, j.URI == ""); err != nil {
		return nil, err
	}
	if l.names, err = regexp.Compile(`^(?:` + cmp.Or(j.FileRegex, ".*") + `)$`); err != nil {
		return nil, errs.Invalid("fileRegex: %w", err)
	}
	switch parse := j.NamespaceParseSpec; parse.Format {
	case "simpleJson":
	case "customJson":
		if l.keyName, l.valueName = parse.KeyFieldName, parse.ValueFieldName; l.keyName == "" || l.valueName == "" {
			return nil, errs.Invalid("a namespaceParseSpec of format customJson needs keyFieldName and valueFieldName")
		}
		l.format, err = format.Compile(spec.Format{Type: "json"}, format.Options{DiscoversTypes: true})
	case "csv", "tsv":
		if l.keyName, l.valueName = parse.KeyColumn, parse.ValueColumn; (l.keyName == "") != (l.valueName == "") {
			return nil, errs.Invalid("a namespaceParseSpec needs both keyColumn and valueColumn, or neither")
		}
		l.format, err = format.Compile(spec.Format{
			Type: parse.Format, Columns: parse.Columns, HasHeaderRow: parse.HasHeaderRow, SkipHeaderRows: parse.SkipHeaderRows,
			Delimiter: parse.Delimiter, ListDelimiter: parse.ListDelimiter,
		}, format.Options{})
	default:
		err = errs.New(errs.Unsupported, "a namespaceParseSpec of format [%s] is not supported: use csv, tsv, customJson or simpleJson", parse.Format)
	}
	return l, err
}

func (*fileLoader) close() {}

func (l *fileLoader) load(ctx context.Context, last contents) (contents, error) {
	inputs, err := source.List(ctx, l.source, nil)
	if err != nil {
		return last, err
	}
	if inputs = slices.DeleteFunc(inputs, func(in source.Input) bool { return !l.names.MatchString(path.Base(in.Name)) }); len(inputs) == 0 {
		return last, errs.Invalid("no file under uriPrefix matches fileRegex")
	}
	newest := slices.MaxFunc(inputs, func(a, b source.Input) int {
		return cmp.Or(a.Modified.Compare(b.Modified), cmp.Compare(a.Name, b.Name))
	})
	var mark string
	if !newest.Modified.IsZero() {
		if mark = fmt.Sprint(newest.Name, " ", newest.Modified.UnixNano(), " ", newest.SizeBytes); mark == last.mark {
			return last, nil
		}
	}
	entries := newCollector(nil)
	for content, err := range newest.Contents("", new(atomic.Int64)) {
		if err == nil {
			err = l.read(content, entries)
		}
		if err != nil {
			return last, errs.Invalid("%s: %w", newest.Name, err)
		}
	}
	// A file that is being written in place is empty for a moment.
	if len(entries.entries) == 0 && len(last.entries) > 0 {
		return last, errs.Invalid("%s holds no entries; to empty the lookup, submit it with a new version", newest.Name)
	}
	return contents{entries.entries, mark}, nil
}

func (l *fileLoader) read(content source.Content, into *collector) error {
	if l.format == nil {
		return readObjects(content, into)
	}
	splitter, err := l.format.Split(content)
	if err != nil {
		return err
	}
	defer splitter.Close()
	parser := splitter.NewParser()
	var block format.Block
	var columns []string
	for err = splitter.Next(&block); err == nil; err = splitter.Next(&block) {
		for at := block.From; at < len(block.Data); parser.Reset() {
			if at = parser.Parse(0, block.Data, at); block.Last && at == len(block.Data) {
				parser.End(0, splitter.Head(), block.Data)
			}
			if faults := parser.Faults(); len(faults) > 0 {
				return fmt.Errorf("line %d: %s", block.Line+format.CountLines(block.Data[:faults[0].From]), faults[0].Reason)
			}
			if columns, err = l.putRows(len(parser.Spans()), parser.Leaves(nil, nil), columns, into); err != nil {
				return err
			}
		}
	}
	if err != io.EOF { //nolint:errorlint // a wrapped one is a failure
		return err
	}
	for _, name := range []string{l.keyName, l.valueName} {
		if name != "" && len(columns) > 0 && !slices.Contains(columns, name) {
			return fmt.Errorf("there is no column [%s]%s", name, errs.Suggest(name, columns))
		}
	}
	return nil
}

// putRows adds the rows that have both a key and a value, and returns the columns seen so far.
func (l *fileLoader) putRows(rows int, leaves []segment.Leaf, columns []string, into *collector) ([]string, error) {
	const mostColumns = 1000 // that are kept to suggest from
	for _, leaf := range leaves {
		if name := leaf.Path[0]; (len(columns) < mostColumns || name == l.keyName || name == l.valueName) && !slices.Contains(columns, name) {
			columns = append(columns, name)
		}
	}
	if rows == 0 {
		return columns, nil
	}
	names := []string{l.keyName, l.valueName}
	if l.keyName == "" {
		if names = columns; len(names) < 2 {
			return nil, errors.New("it has one column, and needs a key and a value; check its delimiter")
		}
	}
	keys, err := textsOf(rows, leaves, names[0])
	values, valueErr := textsOf(rows, leaves, names[1])
	err = cmp.Or(err, valueErr)
	for row := 0; row < rows && err == nil; row++ {
		if keys[row] != nil && values[row] != nil {
			err = into.put(*keys[row], *values[row])
		}
	}
	return columns, err
}

func textsOf(rows int, leaves []segment.Leaf, name string) ([]*string, error) {
	texts := make([]*string, rows)
	for _, leaf := range leaves {
		for i := 0; leaf.Path[0] == name && i < leaf.Values.Len; i++ {
			row, value := i, leaf.Values.Value(i)
			if leaf.Rows != nil {
				row = int(leaf.Rows[i])
			}
			if leaf.Values.Type == types.Boolean {
				value = value != int64(0)
			}
			text, isScalar := types.ToString(value)
			if !isScalar || len(leaf.Path) > 1 {
				return nil, fmt.Errorf("[%s] holds a list or an object, not text", name)
			}
			texts[row] = &text
		}
	}
	return texts, nil
}

// readObjects reads simpleJson: objects whose members are the entries.
func readObjects(r io.Reader, into *collector) error {
	const maxBytes = 2 * metadata.MaxLookupBytes
	limited := &io.LimitedReader{R: transform.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), encoding.UTF8Validator), N: maxBytes}
	for decoder := json.NewDecoder(limited); ; {
		var object map[string]json.RawMessage
		err := decoder.Decode(&object)
		switch {
		case limited.N == 0:
			return errs.New(errs.ResourceLimit, "it is larger than %d MB", maxBytes>>20)
		case err == io.EOF: //nolint:errorlint // a wrapped one is a failure
			return nil
		case err != nil:
			return fmt.Errorf("after byte %d: %w", decoder.InputOffset(), err)
		}
		if err := into.putObject(object); err != nil {
			return err
		}
	}
}
