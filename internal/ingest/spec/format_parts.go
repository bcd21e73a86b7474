package spec

import "encoding/json"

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
