package source

import (
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

// Content is the plain bytes of an input, or of one file in an archive.
type Content struct {
	Name       string
	Compressed bool
	// InRanges means that each read at some place is a request to another server.
	InRanges bool
	io.Reader

	scratchDir string
	takeOver   func() (*io.SectionReader, io.Closer) // the input itself, if it can be read at any place
}

// Contents opens an input and undoes its compression. It yields one content, or one for each file of a zip
// archive, which can be read until the next is asked for. It adds the bytes that it reads to readBytes.
func (in Input) Contents(scratchDir string, readBytes *atomic.Int64) iter.Seq2[Content, error] {
	return func(yield func(Content, error) bool) {
		file, err := in.Open()
		if err != nil {
			yield(Content{}, err)
			return
		}
		taken, counted := false, &countingReader{Reader: file, total: readBytes}
		defer func() {
			if !taken {
				file.Close()
			}
		}()
		for content, err := range unpack(in.Name, counted, scratchDir) {
			content.scratchDir = scratchDir
			if random, ok := file.(io.ReaderAt); ok && !content.Compressed && in.SizeBytes > 0 {
				_, content.InRanges = file.(rangedFile)
				content.takeOver = func() (*io.SectionReader, io.Closer) {
					taken = true
					readBytes.Add(-counted.count)
					return io.NewSectionReader(countingReaderAt{random, readBytes}, 0, in.SizeBytes), file
				}
			}
			if !yield(content, err) {
				return
			}
		}
	}
}

// Random gives the content for reading at any place, until it is closed. What is not a plain file is first
// copied to a scratch file; whole is all of its bytes, with any that were taken from the content put back.
func (c Content) Random(whole io.Reader) (*io.SectionReader, io.Closer, error) {
	if c.takeOver != nil {
		r, closer := c.takeOver()
		return r, closer, nil
	}
	return spool(whole, c.scratchDir)
}

// NewScratchFile returns a file that has no name, so that not even a crash leaves any input behind.
func NewScratchFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "ogham-input-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func spool(r io.Reader, scratchDir string) (*io.SectionReader, io.Closer, error) {
	file, err := NewScratchFile(scratchDir)
	if err != nil {
		return nil, nil, err
	}
	sizeBytes, err := io.Copy(file, r)
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return io.NewSectionReader(file, 0, sizeBytes), file, nil
}

type countingReader struct {
	io.Reader
	count int64
	total *atomic.Int64
}

func (r *countingReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	r.count += int64(n)
	r.total.Add(int64(n))
	return n, err
}

type countingReaderAt struct {
	io.ReaderAt
	total *atomic.Int64
}

func (r countingReaderAt) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(buffer, offset)
	r.total.Add(int64(n))
	return n, err
}

// ReadURI returns the bytes of a small file, wherever it is.
func ReadURI(ctx context.Context, uri string, maxBytes int64) ([]byte, error) {
	given, err := spec.SourceAt(uri, false)
	if err != nil {
		return nil, err
	}
	inputs, err := List(ctx, given, nil)
	if err != nil {
		return nil, err
	}
	file, err := inputs[0].Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if int64(len(data)) > maxBytes {
		return nil, errs.New(errs.ResourceLimit, "%s is larger than %d MB", inputs[0].Name, maxBytes>>20)
	}
	return data, err
}
