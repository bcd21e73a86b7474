package format

import (
	"context"
	"encoding/base64"
	"errors"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
)

func init() {
	declare("protobuf", kind{check: checkProtobuf, prepare: prepareProtobuf, reader: newMessageReader})
}

func checkProtobuf(given spec.Format) error {
	if err := checkUnions(given); err != nil || given.ProtoDecoder != nil {
		return err
	}
	return errs.Invalid("inputFormat of type protobuf needs a protoBytesDecoder")
}

const maxDescriptorBytes = 16 << 20

func prepareProtobuf(f *Format) (err error) {
	given := f.spec.ProtoDecoder
	var descriptors []byte
	switch given.Type {
	case "schema_registry":
		f.decodeMessage, err = registryDecoder(given, sr.TypeProtobuf, compileProtobuf)
		return err
	case "inline":
		descriptors, err = base64.StdEncoding.DecodeString(given.DescriptorString)
	case "file":
		ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
		defer cancel()
		descriptors, err = source.ReadURI(ctx, given.Descriptor, maxDescriptorBytes)
	default:
		return errs.New(errs.Unsupported, "protoBytesDecoder of type [%s] is not supported: use file, inline or schema_registry", given.Type)
	}
	var message protoreflect.MessageDescriptor
	if err == nil {
		message, err = findMessage(descriptors, given.ProtoMessageType)
	}
	if err != nil {
		return errs.Invalid("the descriptor of protoBytesDecoder: %w", err)
	}
	f.decodeMessage = func(data []byte) ([]string, []any, error) { return decodeProtobuf(message, data) }
	return nil
}

// findMessage looks in what protoc's --descriptor_set_out writes. With no name, it takes the first message
// of the last file, which is the one that protoc was given.
func findMessage(descriptors []byte, name string) (protoreflect.MessageDescriptor, error) {
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(descriptors, &set); err != nil {
		return nil, errs.Invalid("it is not what protoc --include_imports --descriptor_set_out writes: %w", err)
	}
	var files protoregistry.Files
	var found protoreflect.MessageDescriptor
	var names []string
	var search func(protoreflect.MessageDescriptors)
	search = func(messages protoreflect.MessageDescriptors) {
		for i := range messages.Len() {
			message := messages.Get(i)
			if names = append(names, string(message.FullName())); strings.HasSuffix("."+string(message.FullName()), "."+name) &&
				(found == nil || string(found.FullName()) != name) {
				found = message
			}
			search(message.Messages())
		}
	}
	for _, given := range set.GetFile() {
		for _, path := range given.GetDependency() { // Google's own files are often left out
			if builtIn, err := protoregistry.GlobalFiles.FindFileByPath(path); err == nil && strings.HasPrefix(path, "google/protobuf/") {
				if _, err := files.FindFileByPath(path); err != nil {
					_ = files.RegisterFile(builtIn) // a clash shows when the file that needs it is read
				}
			}
		}
		file, err := protodesc.NewFile(given, &files)
		if err == nil {
			err = files.RegisterFile(file)
		}
		if err != nil {
			return nil, err
		}
		if search(file.Messages()); name == "" && file.Messages().Len() > 0 {
			found = file.Messages().Get(0)
		}
	}
	if found == nil {
		return nil, errs.Invalid("it has no message [%s]%s", name, errs.Suggest(name, names))
	}
	return found, nil
}

func compileProtobuf(text string, references []namedSchema) (decodeMessage, error) {
	const main = "registered schema.proto"
	sources := map[string]string{main: text}
	for _, reference := range references {
		sources[reference.name] = reference.text
	}
	compiler := protocompile.Compiler{
		Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(sources)}),
	}
	files, err := compiler.Compile(context.Background(), main)
	if err != nil {
		return nil, err
	}
	errNoMessage := errors.New("the message's header names no type in its schema")
	return func(data []byte) ([]string, []any, error) {
		path, rest, err := new(sr.ConfluentHeader).DecodeIndex(data, maxDepth)
		if err != nil || len(path) == 0 {
			return nil, nil, errNoMessage
		}
		var message protoreflect.MessageDescriptor
		for messages := files[0].Messages(); len(path) > 0; messages, path = message.Messages(), path[1:] {
			if path[0] < 0 || path[0] >= messages.Len() {
				return nil, nil, errNoMessage
			}
			message = messages.Get(path[0])
		}
		return decodeProtobuf(message, rest)
	}, nil
}

func decodeProtobuf(descriptor protoreflect.MessageDescriptor, data []byte) (names []string, values []any, err error) {
	message := dynamicpb.NewMessage(descriptor)
	if err := (proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxDepth}).Unmarshal(data, message); err != nil {
		return nil, nil, err
	}
	err = eachProtoField(message, func(name string, value any) { names, values = append(names, name), append(values, value) })
	return names, values, err
}

// eachProtoField gives fields under their JSON names. One that cannot tell absent from zero is zero.
func eachProtoField(message protoreflect.Message, visit func(name string, value any)) (err error) {
	fields := message.Descriptor().Fields()
	for i := 0; i < fields.Len() && err == nil; i++ {
		field := fields.Get(i)
		if !message.Has(field) && (field.HasPresence() || field.IsList() || field.IsMap()) {
			continue
		}
		var value any
		switch stored := message.Get(field); {
		case field.IsList():
			list := make([]any, stored.List().Len())
			for at := 0; at < len(list) && err == nil; at++ {
				list[at], err = protoValue(field, stored.List().Get(at))
			}
			value = list
		case field.IsMap():
			object := map[string]any{}
			stored.Map().Range(func(key protoreflect.MapKey, member protoreflect.Value) bool {
				object[key.String()], err = protoValue(field.MapValue(), member)
				return err == nil
			})
			value = object
		default:
			value, err = protoValue(field, stored)
		}
		visit(field.JSONName(), value)
	}
	return err
}

func protoValue(field protoreflect.FieldDescriptor, value protoreflect.Value) (any, error) {
	if enum := field.Enum(); enum != nil {
		if known := enum.Values().ByNumber(value.Enum()); known != nil {
			return string(known.Name()), nil
		}
		return value.String(), nil
	}
	if field.Message() == nil {
		return value.Interface(), nil
	}
	message := value.Message()
	switch field.Message().ParentFile().Path() {
	case "google/protobuf/wrappers.proto":
		return message.Get(field.Message().Fields().Get(0)).Interface(), nil
	case "google/protobuf/timestamp.proto", "google/protobuf/duration.proto", "google/protobuf/struct.proto", "google/protobuf/field_mask.proto":
		text, err := protojson.Marshal(message.Interface())
		if err != nil {
			return nil, err
		}
		return types.ParseJSON(string(text))
	}
	object := map[string]any{}
	return object, eachProtoField(message, func(name string, member any) { object[name] = member })
}
