package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/types"
)

// ReadBody returns the whole body, without the byte-order mark that some editors add to a saved file.
func (r *Request) ReadBody() ([]byte, error) {
	body := &countedBody{Reader: r.Body}
	if r.route.Lasting {
		defer body.release()
	} else {
		defer func() {
			if body.claimedBytes > 0 {
				context.AfterFunc(r.Context(), body.release)
			}
		}()
	}
	data, err := WholeBody(io.ReadAll(body))
	if err == nil && len(data) > smallBodyBytes {
		if bytes.IndexAny(bytes.TrimSpace(data), "{[") == 0 {
			err = memory.CheckStep(types.ParsedJSONBytes(string(data)), "read JSON with this many values")
		}
		if err == nil && r.route.On == discovery.Broker {
			body.claim(int64(bytes.Count(data, []byte(","))) * listItemBytes)
		}
	}
	if body.refused {
		_, _ = io.Copy(io.Discard, r.Body) // a client that is still sending would see a broken connection, and not the refusal
		return nil, errs.New(errs.Overloaded, "too many large requests are under way; send this one again shortly")
	}
	return data, err
}

// A body of more than smallBodyBytes is taken to need bodyGrowth times its size once it is parsed.
// A query needs listItemBytes for each item of its lists, if that is more.
const smallBodyBytes, bodyGrowth, listItemBytes = 64 << 10, 8, 512

// largeBodyBytes is what such bodies have claimed, in the whole process.
var largeBodyBytes atomic.Int64

// countedBody claims memory as it is read, so that a client that stops sending holds no more than it has sent.
// One that is alone is never refused.
type countedBody struct {
	io.Reader
	readBytes, claimedBytes int64
	refused                 bool
}

func (b *countedBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if b.readBytes += int64(n); b.readBytes > smallBodyBytes {
		if b.claim(b.readBytes * bodyGrowth); b.refused {
			return 0, io.ErrShortBuffer
		}
	}
	return n, err
}

func (b *countedBody) claim(sizeBytes int64) {
	step := int64(memory.StepLimit())
	sizeBytes = max(b.claimedBytes, min(sizeBytes, step))
	all := largeBodyBytes.Add(sizeBytes - b.claimedBytes)
	if b.claimedBytes, b.refused = sizeBytes, all > 2*step; b.refused {
		b.release()
	}
}

func (b *countedBody) release() {
	largeBodyBytes.Add(-b.claimedBytes)
	b.claimedBytes = 0
}

// WholeBody ends as ReadBody does, for a body that was read another way, as through a decompressor under an http.MaxBytesReader.
func WholeBody(data []byte, err error) ([]byte, error) {
	if limit, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, refuse(tooLarge, "the request's body is larger than the limit of %d MiB", limit.Limit>>20)
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, errs.Invalid("the request's body did not arrive in time")
	} else if err != nil {
		return nil, errs.Invalid("cannot read the request's body: %v", err)
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF")), nil
}

// ReadJSON decodes the body into value.
func (r *Request) ReadJSON(value any) error {
	data, err := r.ReadBody()
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return errs.Invalid("the request's body is not the JSON that this endpoint takes: %v", err)
	}
	return nil
}

// Has reports whether the query string has a parameter, such as Druid's ?full, that is not set to false.
func (r *Request) Has(parameter string) bool {
	query := r.URL.Query()
	return query.Has(parameter) && query.Get(parameter) != "false"
}

// WriteJSON sends value as a whole reply.
func WriteJSON(w http.ResponseWriter, status int, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, err = w.Write(data)
	return err
}

// JSON makes a Handler of a function whose result is sent as JSON with status 200.
func JSON(answer func(*Request) (any, error)) Handler {
	return func(w http.ResponseWriter, r *Request) error {
		value, err := answer(r)
		if err != nil {
			return err
		}
		return WriteJSON(w, http.StatusOK, value)
	}
}
