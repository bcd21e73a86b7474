// Package rpc carries calls between roles in different processes, over HTTP/2.
//
// A call is declared once, and the same value serves both ends:
//
//	const assigned = rpc.Unary[rpc.None, []metadata.SegmentID]("historical.assigned")
//	assigned.Handle(server, func(ctx context.Context, _ rpc.None) ([]metadata.SegmentID, error) { … })
//	ids, err := assigned.Call(ctx, conn, rpc.None{})
//
// A request or reply travels as JSON, unless it is a []byte or has MarshalBinary and UnmarshalBinary.
// Both directions are checksummed frames with an explicit end, so a part is never taken for the whole.
// An error keeps its kind, its position and any Sentinel in its chain. A server that cannot be reached, or falls
// silent for some seconds, gives errs.Unavailable; the call may have run all the same, and is never repeated.
//
// The caller's deadline and cancellation reach the handler. So does what it has seen of the catalog: while the
// catalog is up, a handler's snapshot is at least as new as its caller's, and after a Unary or Upload call the
// caller's is at least as new as the handler's.
package rpc

import (
	"context"
	"encoding"
	"encoding/json"
	"errors"
	"io"

	"github.com/ogham-db/ogham/internal/errs"
)

// None is the request or reply of a call that needs none.
type None struct{}

// Send writes one frame, and keeps no reference to it. It is safe for concurrent use, until the function that
// was given it returns.
type Send func(frame []byte) error

// Unary names a call with one request and one reply.
type Unary[Request, Reply any] string

// Call makes the call.
func (u Unary[Request, Reply]) Call(ctx context.Context, conn Conn, request Request) (Reply, error) {
	return Upload[Request, Reply](u).Call(ctx, conn, request, nil)
}

// Do makes a call whose reply is of no interest.
func (u Unary[Request, Reply]) Do(ctx context.Context, conn Conn, request Request) error {
	_, err := u.Call(ctx, conn, request)
	return err
}

// NoReply fits a function that returns only an error to Unary.Handle.
func NoReply[Request any](do func(context.Context, Request) error) func(context.Context, Request) (None, error) {
	return func(ctx context.Context, request Request) (None, error) { return None{}, do(ctx, request) }
}

// Handle answers the call on a server.
func (u Unary[Request, Reply]) Handle(server *Server, answer func(context.Context, Request) (Reply, error)) {
	Upload[Request, Reply](u).Handle(server, func(ctx context.Context, request Request, rest *Frames) (reply Reply, err error) {
		if err := rest.expectEnd(); err != nil {
			return reply, err
		}
		return answer(ctx, request)
	})
}

// Stream names a call whose reply is any number of binary frames.
type Stream[Request any] string

// Open makes the call. The handler's error comes from Frames.Next. The caller must close the frames.
func (s Stream[Request]) Open(ctx context.Context, conn Conn, request Request) (*Frames, error) {
	return conn.open(ctx, string(s), &request, nil)
}

// Handle answers the call on a server.
func (s Stream[Request]) Handle(server *Server, answer func(context.Context, Request, Send) error) {
	server.handle(string(s), func(ctx context.Context, in *Frames, out *frameWriter) error {
		var request Request
		if err := in.decode(&request); err != nil {
			return err
		}
		if err := in.expectEnd(); err != nil {
			return err
		}
		return answer(ctx, request, out.sendNow)
	})
}

// Upload names a call whose request is followed by any number of binary frames.
type Upload[Request, Reply any] string

// Call makes the call. Produce runs in a goroutine of its own, and has returned when Call does.
// The handler gets its error from Frames.Next.
func (u Upload[Request, Reply]) Call(ctx context.Context, conn Conn, request Request, produce func(Send) error) (reply Reply, err error) {
	frames, err := conn.open(ctx, string(u), &request, produce)
	if err != nil {
		return reply, err
	}
	defer frames.Close()
	if err = frames.decode(&reply); err == nil {
		err = frames.expectEnd()
	}
	conn.client.cluster.catchUp(ctx, frames.seen)
	return reply, err
}

// Handle answers the call on a server.
func (u Upload[Request, Reply]) Handle(server *Server, answer func(context.Context, Request, *Frames) (Reply, error)) {
	server.handle(string(u), func(ctx context.Context, in *Frames, out *frameWriter) error {
		var request Request
		if err := in.decode(&request); err != nil {
			return err
		}
		reply, err := answer(ctx, request, in)
		if err != nil {
			return err
		}
		return out.encode(&reply)
	})
}

// encode sends the value that pointer refers to.
func (w *frameWriter) encode(pointer any) (err error) {
	var data []byte
	switch value := pointer.(type) {
	case *[]byte:
		data = *value
	case encoding.BinaryMarshaler:
		data, err = value.MarshalBinary()
	default:
		data, err = json.Marshal(value)
	}
	if err != nil {
		return err
	}
	return w.write(dataFrame, data)
}

func (f *Frames) decode(pointer any) error {
	data, err := f.Next()
	if errors.Is(err, io.EOF) {
		return errs.New(errs.Internal, "%s sent no message", f.from)
	} else if err != nil {
		return err
	}
	switch value := pointer.(type) {
	case *[]byte:
		*value = data
		return nil
	case encoding.BinaryUnmarshaler:
		return value.UnmarshalBinary(data)
	}
	return json.Unmarshal(data, pointer)
}

func (f *Frames) expectEnd() error {
	switch _, err := f.Next(); {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return err
	}
	return errs.New(errs.Internal, "%s sent more than one message", f.from)
}
