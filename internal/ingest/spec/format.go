package spec

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// Format is Druid's inputFormat, or our own of type "auto". Each type uses only its own fields.
type Format struct {
	Type string `json:"type"`

	Flatten *Flatten `json:"flattenSpec,omitempty"` // for json and the binary formats

	// For json.
	Features        map[string]Bool `json:"featureSpec,omitempty"`
	KeepNullColumns *Bool           `json:"keepNullColumns,omitempty"`

	// For csv, tsv and regex.
	Columns               []string `json:"columns,omitempty"`
	FindColumnsFromHeader Bool     `json:"findColumnsFromHeader,omitempty"`
	HasHeaderRow          Bool     `json:"hasHeaderRow,omitempty"` // the older name of FindColumnsFromHeader
	SkipHeaderRows        *Int     `json:"skipHeaderRows,omitempty"`
	Delimiter             string   `json:"delimiter,omitempty"` // tsv and auto
	ListDelimiter         string   `json:"listDelimiter,omitempty"`
	TryParseNumbers       Bool     `json:"tryParseNumbers,omitempty"`
	Pattern               string   `json:"pattern,omitempty"`

	// For parquet, avro_ocf, avro_stream and protobuf.
	BinaryAsString      Bool            `json:"binaryAsString,omitempty"`
	ExtractUnionsByType Bool            `json:"extractUnionsByType,omitempty"`
	Schema              json.RawMessage `json:"schema,omitempty"` // Avro's reader schema
	AvroDecoder         *Decoder        `json:"avroBytesDecoder,omitempty"`
	ProtoDecoder        *Decoder        `json:"protoBytesDecoder,omitempty"`

	Wrapper // for kafka and kinesis

	// For auto, to settle what a file leaves open.
	Encoding    string   `json:"encoding,omitempty"`    // a name that web browsers know, such as windows-1252
	DateOrder   string   `json:"dateOrder,omitempty"`   // dmy or mdy
	DecimalMark string   `json:"decimalMark,omitempty"` // a point or a comma
	TextColumns []string `json:"textColumns,omitempty"` // columns that stay text even where they look like numbers
}

// Flatten is Druid's flattenSpec: fields picked out of nested objects.
type Flatten struct {
	UseFieldDiscovery *Bool          `json:"useFieldDiscovery,omitempty"`
	Fields            []FlattenField `json:"fields,omitempty"`
}

// FlattenField is one picked field.
type FlattenField struct {
	Type  string   `json:"type"` // root, path, jq or tree
	Name  string   `json:"name"`
	Expr  string   `json:"expr,omitempty"`
	Nodes []string `json:"nodes,omitempty"`
}

// FormatRules is what a spec must keep to, for one type of input format.
type FormatRules struct {
	Check     func(Format) error // optional; it reaches for nothing outside
	FilesOnly bool
}

var formatRules = map[string]FormatRules{}

// DeclareFormat lets specs name a type of input format. Package format calls it for each, as the program starts.
func DeclareFormat(name string, rules FormatRules) { formatRules[name] = rules }

func formatNames(forStream bool) string {
	names := slices.Sorted(maps.Keys(formatRules))
	return strings.Join(slices.DeleteFunc(names, func(name string) bool { return forStream && formatRules[name].FilesOnly }), ", ")
}

// Check reports what is wrong with the format, or not supported.
func (f Format) Check() error {
	switch rules, known := formatRules[f.Type]; {
	case f.Type == "":
		return errs.Invalid("ioConfig needs an inputFormat with a type")
	case !known:
		return unsupported("inputFormat of type [%s] is not supported: use one of %s", f.Type, formatNames(false))
	case rules.Check != nil:
		return rules.Check(f)
	}
	return nil
}

// CheckForStream reports what is wrong with the format of a stream's records.
func (f Format) CheckForStream() error {
	if formatRules[f.Type].FilesOnly {
		return errs.Invalid("inputFormat of type %s is for files; a stream needs one of %s", f.Type, formatNames(true))
	}
	return f.Check()
}
