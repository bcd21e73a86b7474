package work

import (
	"context"
	"errors"
	"io"
	"net/url"

	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/metadata"
)

type loadHead struct {
	Tenant      metadata.Tenant
	Table       string
	Options     url.Values
	SkipBadRows bool
	Spec        []byte
}

const (
	// The events follow as one frame.
	pushCall = rpc.Upload[Push, Pushed]("intake.push")
	// Each file follows as its name, its content in pieces, and an empty frame.
	loadCall = rpc.Upload[loadHead, Loaded]("intake.load")

	replayCall = rpc.Unary[Replay, Replayed]("intake.replay")
)

// ServeIntake offers an intake to other processes.
func ServeIntake(server *rpc.Server, intake Intake) {
	pushCall.Handle(server, func(ctx context.Context, push Push, frames *rpc.Frames) (_ Pushed, err error) {
		if push.Events, err = frames.Next(); err != nil {
			return Pushed{}, err
		}
		return intake.Push(ctx, push)
	})
	replayCall.Handle(server, intake.Replay)
	loadCall.Handle(server, func(ctx context.Context, head loadHead, frames *rpc.Frames) (Loaded, error) {
		return intake.Load(ctx, Load{
			Tenant: head.Tenant, Table: head.Table, Options: head.Options, SkipBadRows: head.SkipBadRows, Spec: head.Spec,
			Files: func(yield func(File, error) bool) { receiveFiles(frames, yield) },
		})
	})
}

func receiveFiles(frames *rpc.Frames, yield func(File, error) bool) {
	for {
		name, err := frames.Next()
		content := &fileContent{frames: frames}
		if errors.Is(err, io.EOF) || !yield(File{string(name), content}, err) || err != nil {
			return
		}
		_, _ = io.Copy(io.Discard, content) // Next repeats any error
	}
}

type fileContent struct {
	frames *rpc.Frames
	piece  []byte
	err    error
}

func (c *fileContent) Read(p []byte) (int, error) {
	if len(c.piece) == 0 && c.err == nil {
		if c.piece, c.err = c.frames.Next(); c.err == nil && len(c.piece) == 0 {
			c.err = io.EOF
		}
	}
	n := copy(p, c.piece)
	c.piece = c.piece[n:]
	return n, c.err
}

// RemoteIntake is an Intake in another process.
type RemoteIntake struct{ Conn rpc.Conn }

// Push implements Intake.
func (i RemoteIntake) Push(ctx context.Context, push Push) (Pushed, error) {
	events := push.Events
	push.Events = nil
	return pushCall.Call(ctx, i.Conn, push, func(send rpc.Send) error { return send(events) })
}

// Load implements Intake.
func (i RemoteIntake) Load(ctx context.Context, load Load) (Loaded, error) {
	return loadCall.Call(ctx, i.Conn, loadHead{load.Tenant, load.Table, load.Options, load.SkipBadRows, load.Spec}, func(send rpc.Send) error {
		for file, err := range load.Files {
			if err == nil {
				err = sendFile(send, file)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Replay implements Intake.
func (i RemoteIntake) Replay(ctx context.Context, replay Replay) (Replayed, error) {
	return replayCall.Call(ctx, i.Conn, replay)
}

func sendFile(send rpc.Send, file File) error {
	if err := send([]byte(file.Name)); err != nil {
		return err
	}
	if _, err := io.Copy(pieceWriter(send), file.Content); err != nil {
		return err
	}
	return send(nil)
}

type pieceWriter rpc.Send

func (send pieceWriter) Write(piece []byte) (int, error) {
	if len(piece) == 0 { // would end the file
		return 0, nil
	}
	return len(piece), send(piece)
}
