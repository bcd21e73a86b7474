package client

import (
	"context"
	"io"
	"iter"
	"mime/multipart"
	"net/http"
	"net/url"

	"github.com/ogham-db/ogham/internal/cluster/work"
)

// Load streams files into a table, all in one commit. Each file is read until the next is asked for.
// If one cannot be read, the upload is broken off, so that nothing is loaded.
func (c *Client) Load(ctx context.Context, table string, files iter.Seq2[work.File, error], options url.Values) (work.Loaded, error) {
	return c.upload(ctx, table, nil, files, options)
}

// LoadAs is Load under a batch task that has no inputSource, and so may overwrite.
func (c *Client) LoadAs(ctx context.Context, table string, task []byte, files iter.Seq2[work.File, error]) (work.Loaded, error) {
	return c.upload(ctx, table, task, files, nil)
}

func (c *Client) upload(ctx context.Context, table string, task []byte, files iter.Seq2[work.File, error], options url.Values) (loaded work.Loaded, err error) {
	body, upload := io.Pipe()
	defer body.Close()
	form, unreadable := multipart.NewWriter(upload), make(chan error, 1)
	go func() {
		err := writeForm(form, task, files)
		if err != nil && err != io.ErrClosedPipe { //nolint:errorlint // the pipe's own error: the request has ended
			unreadable <- err
		}
		upload.CloseWithError(err)
	}()
	// The transport waits for a read of the body to return, even one that a quiet input holds up.
	defer context.AfterFunc(ctx, func() { body.Close() })()

	to := c.tableURL(table, "load")
	to.RawQuery = options.Encode()
	// With Expect, a refusal of the token or the options is heard before any bytes are sent.
	err = c.call(ctx, to, http.Header{"Content-Type": {form.FormDataContentType()}, "Expect": {"100-continue"}}, body, &loaded)
	select {
	case err = <-unreadable:
	default:
	}
	return loaded, err
}

func writeForm(form *multipart.Writer, task []byte, files iter.Seq2[work.File, error]) error {
	if task != nil {
		if err := form.WriteField("spec", string(task)); err != nil {
			return err
		}
	}
	for file, err := range files {
		if err != nil {
			return err
		}
		part, err := form.CreateFormFile("file", file.Name)
		if err != nil {
			return err
		}
		if _, err := io.Copy(part, file.Content); err != nil {
			return err
		}
	}
	return form.Close()
}
