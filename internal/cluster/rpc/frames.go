package rpc

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"net"
	"sync"

	"github.com/ogham-db/ogham/internal/errs"
)

// MaxFrameBytes limits one frame, and so one request or reply.
const MaxFrameBytes = 512 << 20

// A frame is its kind (1 byte), its payload's length and CRC-32C, the CRC-32C of those 9 bytes (each 4 bytes,
// little-endian), and the payload. The last frame is an endFrame, whose payload is an ending in JSON.
const (
	dataFrame byte = iota + 1
	endFrame

	headerBytes = 13
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type ending struct {
	Failure *failure `json:"failure,omitempty"`
	Seen    int64    `json:"seen,omitempty"` // the sender's place in the catalog
}

type frameWriter struct {
	mu    sync.Mutex
	to    io.Writer
	flush func() error // optional
}

func (w *frameWriter) write(kind byte, payload []byte) error {
	if len(payload) > MaxFrameBytes {
		return errs.New(errs.ResourceLimit, "a message between servers is larger than the limit of %d MiB", MaxFrameBytes>>20)
	}
	header := append(make([]byte, 0, headerBytes), kind)
	header = binary.LittleEndian.AppendUint32(header, uint32(len(payload)))
	header = binary.LittleEndian.AppendUint32(header, crc32.Checksum(payload, castagnoli))
	header = binary.LittleEndian.AppendUint32(header, crc32.Checksum(header, castagnoli))
	_, err := w.to.Write(header)
	if err == nil {
		_, err = w.to.Write(payload)
	}
	if err != nil {
		return errs.New(errs.Canceled, "the other server has stopped listening: %v", err)
	}
	return nil
}

func (w *frameWriter) sendNow(frame []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.write(dataFrame, frame); err != nil || w.flush == nil {
		return err
	}
	return w.flush()
}

func (w *frameWriter) end(outcome error, seen int64) error {
	payload, err := json.Marshal(ending{failureOf(outcome), seen})
	if err != nil {
		return err
	}
	return w.write(endFrame, payload)
}

// Frames reads what the other end sends. It is for one goroutine.
type Frames struct {
	ctx     context.Context
	from    string
	body    io.Reader
	release func()
	seen    int64
	err     error
}

// Next returns the next frame, which is the caller's to keep. It returns io.EOF only if the sender finished
// without an error and every frame arrived intact.
func (f *Frames) Next() (frame []byte, err error) {
	if f.err == nil {
		frame, f.err = f.read()
	}
	return frame, f.err
}

// Close ends the call, and cancels its handler if that is still running.
func (f *Frames) Close() {
	if f.release != nil {
		f.release()
	}
}

func (f *Frames) read() ([]byte, error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(f.body, header[:]); err != nil {
		return nil, lost(f.ctx, f.from, err)
	}
	size := binary.LittleEndian.Uint32(header[1:])
	if crc32.Checksum(header[:9], castagnoli) != binary.LittleEndian.Uint32(header[9:]) || size > MaxFrameBytes {
		return nil, f.damaged()
	}
	payload := make([]byte, size)
	if _, err := io.ReadFull(f.body, payload); err != nil {
		return nil, lost(f.ctx, f.from, err)
	}
	if crc32.Checksum(payload, castagnoli) != binary.LittleEndian.Uint32(header[5:]) {
		return nil, f.damaged()
	}
	if header[0] == dataFrame {
		return payload, nil
	}
	var end ending
	if header[0] != endFrame || json.Unmarshal(payload, &end) != nil {
		return nil, f.damaged()
	}
	if f.seen = end.Seen; end.Failure != nil {
		return nil, end.Failure.rebuild()
	}
	return nil, io.EOF
}

// damaged is not errs.Corrupt: nothing stored is at fault, and asking again can help.
func (f *Frames) damaged() error {
	return errs.New(errs.Unavailable, "a message from %s was damaged on its way", f.from)
}

// ErrNotSent is in the chain of a call that certainly did not reach its server, and so is safe to make elsewhere.
var ErrNotSent = errors.New("cannot connect")

// lost words a failure of the connection. It does not wrap the cause, which may be io.EOF.
func lost(ctx context.Context, peer string, cause error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if failed, ok := errors.AsType[*net.OpError](cause); ok && failed.Op == "dial" {
		return errs.New(errs.Unavailable, "%w to %s: %v", ErrNotSent, peer, failed.Err)
	}
	return errs.New(errs.Unavailable, "cannot reach %s: %v", peer, cause)
}
