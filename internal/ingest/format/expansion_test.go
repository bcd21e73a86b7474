package format

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"github.com/ulikunitz/xz"

	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/memory"
)

// atEachMemory checks that reading works with much memory, and fails with little.
func atEachMemory(t *testing.T, read func() error) {
	defer memory.SetStepLimit(1 << 40)
	for _, totalBytes := range []int64{1 << 40, 0} {
		memory.SetStepLimit(totalBytes)
		if err := read(); (err != nil) != (totalBytes == 0) {
			t.Errorf("with %d bytes of memory: %v", totalBytes, err)
		}
	}
}

func TestTheSizeOfAnAvroBlockFollowsMemory(t *testing.T) {
	var file bytes.Buffer
	writer, err := ocf.NewWriter(&file, avro.MustParse(`"string"`), ocf.WithCodec(ocf.SnappyCodec()))
	if err != nil || writer.Encode(strings.Repeat("x", 33<<20)) != nil || writer.Close() != nil {
		t.Fatal("cannot write the file", err)
	}
	atEachMemory(t, func() error {
		opened, err := openAvro(new(Format), source.Content{}, bytes.NewReader(file.Bytes()))
		if err == nil {
			_, _, err = opened.(*recordFile).Next()
		}
		return err
	})
}

func TestTheSizeOfAnXZDictionaryFollowsMemory(t *testing.T) {
	var file bytes.Buffer
	writer, err := xz.WriterConfig{DictCap: 65 << 20}.NewWriter(&file)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(writer, "x"); err != nil || writer.Close() != nil {
		t.Fatal("cannot write the file", err)
	}
	atEachMemory(t, func() error {
		reader, err := source.NewXZReader(bytes.NewReader(file.Bytes()))
		if err == nil {
			_, err = io.ReadAll(reader)
		}
		return err
	})
}
