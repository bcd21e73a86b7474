package source

import (
	"cmp"
	"context"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/external"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

func listURLs(ctx context.Context, web spec.Web) ([]Input, error) {
	headers, err := web.Headers.Reveal()
	if err != nil {
		return nil, err
	}
	password, err := web.Password.Reveal()
	if err != nil {
		return nil, err
	}
	template := http.Request{Header: http.Header{}}
	for name, value := range headers {
		template.Header.Set(name, value)
	}
	if web.User != "" {
		template.SetBasicAuth(web.User, password)
	}
	var inputs []Input
	for _, address := range web.URLs {
		inputs = append(inputs, Input{Name: external.ShownURL(address), Open: func() (io.ReadCloser, error) {
			d := &download{address: address, header: template.Header, received: crc32.NewIEEE()}
			return &resumingReader{ctx: ctx, openAt: d.openAt}, nil
		}})
	}
	return inputs, nil
}

// download is one URL's content, over as many requests as it takes.
type download struct {
	address  *url.URL
	header   http.Header
	version  string // the ETag or date of the first reply
	received hash.Hash32
}

func (d *download) openAt(ctx context.Context, offset int64) (io.ReadCloser, error) {
	request := (&http.Request{Method: http.MethodGet, URL: d.address, Header: d.header.Clone()}).WithContext(ctx)
	if offset > 0 && d.version != "" {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
		request.Header.Set("If-Range", d.version)
	}
	response, err := external.Client.Do(request)
	if err != nil {
		return nil, external.WithoutURL(err)
	}
	contentRange := response.Header.Get("Content-Range")
	if response.StatusCode == http.StatusRequestedRangeNotSatisfiable && offset > 0 && contentRange == fmt.Sprintf("bytes */%d", offset) {
		response.Body.Close()
		return http.NoBody, nil // the last reply broke after its last byte
	}
	if err := d.advance(response, offset); err != nil {
		response.Body.Close()
		return nil, err
	}
	body := io.TeeReader(response.Body, d.received)
	// A server may send less than the range asked for. Unless it says that it reached the end, ask again.
	var first, last, size int64
	if _, err := fmt.Sscanf(contentRange, "bytes %d-%d/%d", &first, &last, &size); response.StatusCode == http.StatusPartialContent && (err != nil || last+1 < size) {
		body = io.MultiReader(body, cutShort{})
	}
	return struct {
		io.Reader
		io.Closer
	}{body, response.Body}, nil
}

type cutShort struct{}

func (cutShort) Read([]byte) (int, error) { return 0, io.ErrUnexpectedEOF }

// advance checks a reply, and brings its body to an offset.
func (d *download) advance(response *http.Response, offset int64) error {
	version := response.Header.Get("ETag")
	if strings.HasPrefix(version, "W/") {
		version = ""
	}
	version = cmp.Or(version, response.Header.Get("Last-Modified"))
	switch status := response.StatusCode; {
	case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return errs.New(errs.Unavailable, "the server answered %s", response.Status)
	case status != http.StatusOK && (status != http.StatusPartialContent || offset == 0):
		return errs.Invalid("the server answered %s", response.Status)
	case offset == 0:
		d.version = version
		return nil
	case version != d.version:
		return errChanged
	case status == http.StatusPartialContent:
		if !strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", offset)) {
			return errs.Invalid("the server sent another range than the one asked for")
		}
		return nil
	}
	again := crc32.NewIEEE() // the server has started over
	if _, err := io.CopyN(again, response.Body, offset); err != nil {
		return err
	}
	if again.Sum32() != d.received.Sum32() {
		return errChanged
	}
	return nil
}
