package source

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	"gocloud.dev/blob"
)

// InRanges returns the input such that a format which reads at any place fetches only what it reads. That is quicker
// than one download only where much is left out.
func (in Input) InRanges() Input {
	if open := in.Open; in.ranges != nil {
		in.Open = func() (io.ReadCloser, error) {
			whole, err := open()
			return rangedFile{whole, in.ranges}, err
		}
	}
	return in
}

type rangedFile struct {
	io.ReadCloser
	io.ReaderAt
}

// objectRanges makes one request for each read, and fails if the object is replaced between two.
type objectRanges struct {
	ctx       context.Context
	bucket    *blob.Bucket
	key       string
	sizeBytes int64
	modified  atomic.Pointer[time.Time]
}

func (o *objectRanges) ReadAt(buffer []byte, offset int64) (int, error) {
	r := &resumingReader{ctx: o.ctx, openAt: func(ctx context.Context, done int64) (io.ReadCloser, error) {
		part, err := openRange(ctx, o.bucket, o.key, offset+done, int64(len(buffer))-done)
		if err != nil {
			return nil, err
		}
		if o.modified.CompareAndSwap(nil, new(part.ModTime())); !o.modified.Load().Equal(part.ModTime()) || part.Size() != o.sizeBytes {
			part.Close()
			return nil, errChanged
		}
		return part, nil
	}}
	defer r.Close()
	return io.ReadFull(r, buffer)
}
