package spec

import (
	"encoding/json"
	"slices"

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
	SkipHeaderRows        Int      `json:"skipHeaderRows,omitempty"`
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

// Check reports what is wrong with the format, or not supported.
func (f Format) Check() error {
	hasHeader := bool(f.FindColumnsFromHeader || f.HasHeaderRow)
	switch f.Type {
	case "csv", "tsv":
		if !hasHeader && len(f.Columns) == 0 {
			return errs.Invalid("inputFormat of type %s needs columns, or findColumnsFromHeader", f.Type)
		}
		if f.Delimiter != "" && f.Delimiter == f.ListDelimiter {
			return errs.Invalid("inputFormat has the same delimiter and listDelimiter")
		}
	case "regex":
		if f.Pattern == "" {
			return errs.Invalid("inputFormat of type regex needs a pattern")
		}
	case "json", "lines":
	case "parquet", "avro_ocf", "avro_stream", "protobuf":
		return f.checkBinary()
	case "kafka", "kinesis":
		return f.checkWrapper()
	case "auto":
		if !slices.Contains([]string{"", "dmy", "mdy"}, f.DateOrder) {
			return errs.Invalid("dateOrder is [%s], not dmy or mdy", f.DateOrder)
		}
		if !slices.Contains([]string{"", ".", ","}, f.DecimalMark) {
			return errs.Invalid("decimalMark is [%s], not a point or a comma", f.DecimalMark)
		}
	case "":
		return errs.Invalid("ioConfig needs an inputFormat with a type")
	default:
		return unsupported("inputFormat of type [%s] is not supported: use json, csv, tsv, lines, regex, parquet, avro_ocf, avro_stream, protobuf, kafka or auto", f.Type)
	}
	return nil
}
