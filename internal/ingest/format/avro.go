package format

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strconv"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

func init() {
	declare("avro_ocf", kind{check: checkUnions, prepare: prepareAvroFile, magic: "Obj\x01", open: openAvro})
	declare("avro_stream", kind{check: checkAvroStream, prepare: prepareAvroStream, reader: newMessageReader})
}

func checkUnions(given spec.Format) error {
	if given.ExtractUnionsByType {
		return errs.New(errs.Unsupported, "inputFormat.extractUnionsByType is not supported: a union's value keeps its own type in one column")
	}
	return nil
}

func checkAvroStream(given spec.Format) error {
	if err := checkUnions(given); err != nil || given.AvroDecoder != nil {
		return err
	}
	return errs.Invalid("inputFormat of type avro_stream needs an avroBytesDecoder")
}

// avroOptions take any name, as older writers did, and read the logical types that package avro would give
// in forms that lose their unit or scale.
var avroOptions = []avro.SchemaOpt{
	avro.WithLaxNames(nil),
	avro.WithCustomType(avro.CustomType{LogicalType: "time-millis", Decode: keepStored}),
	avro.WithCustomType(avro.CustomType{LogicalType: "time-micros", Decode: keepStored}),
	avro.WithCustomType(avro.CustomType{LogicalType: "decimal", Decode: func(stored any, node *avro.SchemaNode) (any, error) {
		unscaled, isBytes := stored.([]byte)
		if !isBytes {
			return stored, nil
		}
		number := avro.RatFromBytes(unscaled, node.Scale)
		if node.Scale == 0 {
			return new(big.Int).Set(number.Num()), nil
		}
		double, _ := number.Float64()
		return double, nil
	}}),
}

func keepStored(stored any, _ *avro.SchemaNode) (any, error) { return stored, nil }

// parseAvroSchema reads a spec's schema, which may be JSON inside a string.
func parseAvroSchema(raw json.RawMessage) (*avro.Schema, error) {
	var text string
	if json.Unmarshal(raw, &text) != nil {
		text = string(raw)
	}
	schema, err := avro.Parse(text, avroOptions...)
	if err != nil {
		return nil, errs.Invalid("the Avro schema of inputFormat cannot be used: %w", err)
	}
	return schema, nil
}

func avroNames(schema *avro.Schema) (names []string) {
	for _, field := range schema.Root().Fields {
		names = append(names, field.Name)
	}
	return names
}

// avroFields puts a decoded datum's fields in the schema's order. One that is no record is a field, value.
func avroFields(names []string, datum any) ([]string, []any) {
	object, isObject := datum.(map[string]any)
	switch {
	case !isObject:
		return []string{"value"}, []any{datum}
	case names == nil:
		return sortedFields(object)
	}
	values := make([]any, len(names))
	for i, name := range names {
		values[i] = object[name]
	}
	return names, values
}

func prepareAvroFile(f *Format) error {
	if len(f.spec.Schema) == 0 || string(f.spec.Schema) == "null" {
		return nil
	}
	var err error
	f.avroReaderSchema, err = parseAvroSchema(f.spec.Schema)
	return err
}

type avroFile struct {
	*ocf.Reader
	names []string
}

func openAvro(f *Format, _ source.Content, whole io.Reader) (partedFile, error) {
	options := []ocf.ReaderOpt{
		ocf.WithSchemaOpts(avroOptions...),
		ocf.WithCodec(avroCodec{"bzip2", func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }}),
		ocf.WithCodec(avroCodec{"xz", source.NewXZReader}),
		ocf.WithMaxBlockBytes(int64(recordLimit())),
		ocf.WithMaxDecompressedBlockBytes(int64(recordLimit())),
	}
	schema := f.avroReaderSchema
	if schema != nil {
		options = append(options, ocf.WithReaderSchema(schema))
	}
	reader, err := ocf.NewReader(whole, options...)
	if err != nil {
		return nil, fmt.Errorf("as Avro: %w", err)
	}
	if schema == nil {
		schema = reader.Schema()
	}
	return &recordFile{Records: avroFile{reader, avroNames(schema)}, format: f}, nil
}

func (a avroFile) Next() (names []string, values []any, err error) {
	var datum any
	if err := a.Decode(&datum); err != nil {
		return nil, nil, err
	}
	names, values = avroFields(a.names, datum)
	return names, values, nil
}

// avroCodec reads blocks in a compression that package ocf lacks.
type avroCodec struct {
	name string
	open func(io.Reader) (io.Reader, error)
}

func (c avroCodec) Name() string                  { return c.name }
func (avroCodec) Compress([]byte) ([]byte, error) { return nil, errors.ErrUnsupported }
func (avroCodec) Close() error                    { return nil }

func (c avroCodec) Decompress(block []byte) ([]byte, error) {
	r, err := c.open(bytes.NewReader(block))
	if err != nil {
		return nil, err
	}
	plain, err := io.ReadAll(io.LimitReader(r, int64(recordLimit())+1))
	if len(plain) > recordLimit() {
		return nil, errs.New(errs.ResourceLimit, "a block is larger than %d MB", recordLimit()>>20)
	}
	return plain, err
}

func avroDecoder(schema *avro.Schema) decodeMessage {
	names := avroNames(schema)
	return func(data []byte) ([]string, []any, error) {
		var datum any
		if rest, err := schema.Decode(data, &datum); err != nil {
			return nil, nil, err
		} else if len(rest) > 0 {
			return nil, nil, fmt.Errorf("%d bytes follow the Avro record, so it was not written with this schema", len(rest))
		}
		names, values := avroFields(names, datum)
		return names, values, nil
	}
}

func prepareAvroStream(f *Format) (err error) {
	switch given := f.spec.AvroDecoder; given.Type {
	case "schema_inline":
		var schema *avro.Schema
		if schema, err = parseAvroSchema(given.Schema); err == nil {
			f.decodeMessage = avroDecoder(schema)
		}
	case "multiple_schemas_inline":
		f.decodeMessage, err = numberedAvroDecoder(given.Schemas)
	case "schema_registry":
		f.decodeMessage, err = registryDecoder(given, sr.TypeAvro, compileAvro)
	default:
		err = errs.New(errs.Unsupported, "avroBytesDecoder of type [%s] is not supported: use schema_inline, multiple_schemas_inline or schema_registry", given.Type)
	}
	return err
}

// numberedAvroDecoder reads messages that start with the byte 1 and the schema's number.
func numberedAvroDecoder(schemas map[string]json.RawMessage) (decodeMessage, error) {
	decoders := map[int32]decodeMessage{}
	for key, raw := range schemas {
		id, err := strconv.ParseInt(key, 10, 32)
		if err != nil {
			return nil, errs.Invalid("avroBytesDecoder.schemas has the key [%s], which is not a number", key)
		}
		schema, err := parseAvroSchema(raw)
		if err != nil {
			return nil, err
		}
		decoders[int32(id)] = avroDecoder(schema)
	}
	return func(data []byte) ([]string, []any, error) {
		if len(data) < 5 || data[0] != 1 {
			return nil, nil, errors.New("the message does not start with the byte 1 and the id of a schema")
		}
		id := int32(binary.BigEndian.Uint32(data[1:]))
		if decoders[id] == nil {
			return nil, nil, fmt.Errorf("avroBytesDecoder.schemas has no schema %d", id)
		}
		return decoders[id](data[5:])
	}, nil
}

func compileAvro(text string, references []namedSchema) (decodeMessage, error) {
	var cache avro.SchemaCache
	for _, reference := range references {
		if _, err := cache.Parse(reference.text, avroOptions...); err != nil {
			return nil, err
		}
	}
	schema, err := cache.Parse(text, avroOptions...)
	if err != nil {
		return nil, err
	}
	return avroDecoder(schema), nil
}
