package source

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"iter"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
)

const maxWindowBytes = 256 << 20

// windowLimit is how much of its earlier output a decompressor may keep.
func windowLimit() int { return min(maxWindowBytes, memory.StepLimit()) }

// NewXZReader refuses a stream whose dictionary is beyond the server's memory.
func NewXZReader(r io.Reader) (io.Reader, error) {
	return xz.ReaderConfig{DictCap: windowLimit()}.NewReader(r)
}

// unpack tells an input's compression by its first bytes. Archives are copied to a file in scratchDir,
// because their index comes last.
func unpack(name string, r io.Reader, scratchDir string) iter.Seq2[Content, error] {
	return func(yield func(Content, error) bool) {
		buffered := bufio.NewReaderSize(r, 64<<10)
		magic, err := buffered.Peek(10)
		if err != nil && !errors.Is(err, io.EOF) {
			yield(Content{}, err)
			return
		}
		has := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }
		content := Content{Name: name, Compressed: true}
		err = nil
		switch {
		case has("\x1f\x8b"):
			content.Reader, err = gzip.NewReader(buffered)
		case has("\x28\xb5\x2f\xfd") || len(magic) > 3 && magic[0]&0xf0 == 0x50 && string(magic[1:4]) == "\x2a\x4d\x18":
			var decoder *zstd.Decoder
			if decoder, err = zstd.NewReader(buffered, zstd.WithDecoderMaxWindow(uint64(windowLimit()))); err == nil {
				defer decoder.Close()
				content.Reader = decoder
			}
		case has("BZh") && bytes.HasSuffix(magic, []byte("1AY&SY")):
			content.Reader = bzip2.NewReader(buffered)
		case has("\xff\x06\x00\x00sNaPpY"):
			content.Reader = snappy.NewReader(buffered)
		case has("\xfd7zXZ\x00"):
			content.Reader, err = NewXZReader(buffered)
		case has("PK\x03\x04"):
			if err = unzip(name, buffered, scratchDir, yield); err == nil {
				return
			}
		default:
			content.Reader, content.Compressed = buffered, false
		}
		yield(content, err)
	}
}

func unzip(name string, r io.Reader, scratchDir string, yield func(Content, error) bool) error {
	file, closer, err := spool(r, scratchDir)
	if err != nil {
		return err
	}
	defer closer.Close()
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return err
	}
	if _, err := archive.Open("[Content_Types].xml"); err == nil {
		return errs.New(errs.Unsupported, "it is an Office document: save the sheet as CSV")
	}
	for _, entry := range archive.File {
		if entry.FileInfo().IsDir() || strings.HasPrefix(entry.Name, "__MACOSX/") || strings.HasPrefix(path.Base(entry.Name), ".") {
			continue
		}
		member, err := entry.Open()
		if err != nil {
			return err
		}
		more := yield(Content{Name: name + ":" + entry.Name, Compressed: true, Reader: member}, nil)
		member.Close()
		if !more {
			break
		}
	}
	return nil
}
