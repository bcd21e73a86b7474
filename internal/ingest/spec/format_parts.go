package spec

import (
	"encoding/json"

	"github.com/ogham-db/ogham/internal/errs"
)

// Decoder is Druid's avroBytesDecoder or protoBytesDecoder: where a message's schema comes from.
type Decoder struct {
	Type string `json:"type"`

	Schema  json.RawMessage            `json:"schema,omitempty"`  // schema_inline
	Schemas map[string]json.RawMessage `json:"schemas,omitempty"` // multiple_schemas_inline, by id

	Descriptor       string `json:"descriptor,omitempty"`       // file: a URI
	DescriptorString string `json:"descriptorString,omitempty"` // inline: in Base64
	ProtoMessageType string `json:"protoMessageType,omitempty"`

	// For schema_registry.
	URL     string   `json:"url,omitempty"`
	URLs    []string `json:"urls,omitempty"`
	Config  Settings `json:"config,omitempty"`
	Headers Settings `json:"headers,omitempty"`
}

// Wrapper is the part of the formats kafka and kinesis: what they add to the fields of a record's value.
type Wrapper struct {
	ValueFormat  *Format `json:"valueFormat,omitempty"`
	KeyFormat    *Format `json:"keyFormat,omitempty"`
	HeaderFormat *struct {
		Type     string `json:"type"`
		Encoding string `json:"encoding,omitempty"`
	} `json:"headerFormat,omitempty"`

	HeaderColumnPrefix     *string `json:"headerColumnPrefix,omitempty"`
	KeyColumnName          string  `json:"keyColumnName,omitempty"`
	PartitionKeyColumnName string  `json:"partitionKeyColumnName,omitempty"` // the key, for kinesis
	TimestampColumnName    string  `json:"timestampColumnName,omitempty"`
	TopicColumnName        string  `json:"topicColumnName,omitempty"`
	PartitionColumnName    string  `json:"partitionColumnName,omitempty"`
	OffsetColumnName       string  `json:"offsetColumnName,omitempty"`
}

// CheckForStream reports what is wrong with the format of a stream's records.
func (f Format) CheckForStream() error {
	switch f.Type {
	case "auto", "parquet", "avro_ocf":
		return errs.Invalid("inputFormat of type %s is for files; a stream needs json, csv, tsv, lines, regex, avro_stream or protobuf", f.Type)
	}
	return f.Check()
}

func (f Format) checkBinary() error {
	switch {
	case bool(f.ExtractUnionsByType):
		return unsupported("inputFormat.extractUnionsByType is not supported: a union's value keeps its own type in one column")
	case f.Type == "avro_stream" && f.AvroDecoder == nil:
		return errs.Invalid("inputFormat of type avro_stream needs an avroBytesDecoder")
	case f.Type == "protobuf" && f.ProtoDecoder == nil:
		return errs.Invalid("inputFormat of type protobuf needs a protoBytesDecoder")
	}
	return nil
}

func (f Format) checkWrapper() error {
	switch {
	case f.ValueFormat == nil:
		return errs.Invalid("inputFormat of type %s needs a valueFormat", f.Type)
	case f.HeaderFormat != nil && f.HeaderFormat.Type != "string":
		return unsupported("headerFormat of type [%s] is not supported: use string", f.HeaderFormat.Type)
	case f.ValueFormat.ValueFormat != nil || f.KeyFormat != nil && f.KeyFormat.ValueFormat != nil:
		return errs.Invalid("inputFormat of type %s cannot be inside another", f.Type)
	case f.KeyFormat != nil:
		if err := f.KeyFormat.CheckForStream(); err != nil {
			return err
		}
	}
	return f.ValueFormat.CheckForStream()
}
