package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/blob/driver"
	"gocloud.dev/blob/memblob"
	"gocloud.dev/gcerrors"

	"github.com/ogham-db/ogham/internal/ingest/spec"
)

// readAll returns "name=content" for each input of a source, or the error.
func readAll(t *testing.T, source string) string {
	t.Helper()
	task, err := spec.ParseTask([]byte(`{"type":"index","dataSchema":{"dataSource":"t"},"ioConfig":{"inputFormat":{"type":"auto"},"inputSource":` + source + `}}`))
	if err != nil {
		return err.Error()
	}
	inputs, err := List(t.Context(), task.Source, nil)
	var got []string
	for _, input := range inputs {
		file, _ := input.Open()
		data, failure := io.ReadAll(file)
		got, err = append(got, input.Name+"="+string(data)), errors.Join(err, failure, file.Close())
	}
	if err != nil {
		return err.Error()
	}
	return strings.Join(got, " ")
}

func TestDownloadsResume(t *testing.T) {
	firstRetryPause = time.Microsecond
	requests := map[string]int{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/ranged") {
			w.Header().Set("ETag", `"v1"`)
		}
		requests[r.URL.Path]++
		switch _, password, _ := r.BasicAuth(); {
		case password != "open":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/down" || requests[r.URL.Path] == 2:
			w.WriteHeader(http.StatusBadGateway)
		case requests[r.URL.Path] == 1:
			w.Header().Set("Content-Length", "10")
			fmt.Fprint(w, "0123")
		case r.URL.Path == "/ranged" && r.Header.Get("Range") == "bytes=4-":
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader("....456789"))
		case r.URL.Path == "/ranged-pieces":
			r.Header.Set("Range", strings.Replace(r.Header.Get("Range"), "4-", "4-6", 1))
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader("0123456789"))
		case r.URL.Path == "/ranged-whole":
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader("0123"))
		case r.URL.Path == "/plain":
			fmt.Fprint(w, "0123456789")
		default:
			w.Header().Set("ETag", strings.ReplaceAll(w.Header().Get("ETag"), "1", "2"))
			fmt.Fprint(w, "abcdefghij")
		}
	}))
	defer server.Close()
	t.Setenv("WEB_PASSWORD", "open")
	for path, want := range map[string]string{
		"/ranged": server.URL + "/ranged=0123456789", "/plain": server.URL + "/plain=0123456789",
		"/ranged-pieces": server.URL + "/ranged-pieces=0123456789", "/ranged-whole": server.URL + "/ranged-whole=0123",
		"/ranged-changed": errChanged.Error(), "/changed": errChanged.Error(),
		"/down": "gave up after 6 attempts, at byte 0: the server answered 502 Bad Gateway",
	} {
		got := readAll(t, fmt.Sprintf(`{"type":"http","uris":["%s%s?signature=secret"],"httpAuthenticationUsername":"me",
			"httpAuthenticationPassword":{"type":"environment","variable":"WEB_PASSWORD"}}`, server.URL, path))
		if got != want {
			t.Errorf("%s gave %q, want %q", path, got, want)
		}
	}
}

func TestObjects(t *testing.T) {
	bucket := memblob.OpenBucket(nil)
	for key, content := range map[string]string{"in/a.json": "a", "in/x/b c.json": "b", "in/c.csv": "c", "in/_SUCCESS": "", "out/d.json": "d"} {
		if err := bucket.WriteAll(t.Context(), key, []byte(content), nil); err != nil {
			t.Fatal(err)
		}
	}
	Stores["google"] = Store{"gs", func(context.Context, spec.Location, spec.Connection) (*blob.Bucket, error) { return bucket, nil }}
	for fields, want := range map[string]string{
		`"prefixes":["gs://b/in/","gs://b/in/x"]`:         "gs://b/in/a.json=a gs://b/in/c.csv=c gs://b/in/x/b c.json=b",
		`"prefixes":["gs://b"],"objectGlob":"in/**.json"`: "gs://b/in/a.json=a gs://b/in/x/b c.json=b",
		`"uris":["gs://b/in/x/b%20c.json"]`:               "gs://b/in/x/b c.json=b",
		`"objects":[{"bucket":"b","path":"out/d.json"}]`:  "gs://b/out/d.json=d",
		`"uris":["gs://b/none"]`:                          "gs://b/none: there is no such object or bucket",
		`"uris":["gs://b?endpoint=x/a"]`:                  "[gs://b?endpoint=x/a] does not have the form gs://bucket/path",
		`"uris":["gs://b/a"],"prefixes":["gs://b/in"]`:    "an inputSource of type google needs exactly one of uris, prefixes and objects",
	} {
		if got := readAll(t, `{"type":"google",`+fields+`}`); got != want {
			t.Errorf("%s gave %q, want %q", fields, got, want)
		}
	}
}

// decodingStore ignores ranges and gives no size, as Google's does with an object that it decompresses.
// Its first reply breaks off, and its second never comes.
type decodingStore struct {
	driver.Bucket
	requests int
}

type decodedObject struct{ io.ReadCloser }

func (decodedObject) Attributes() *driver.ReaderAttributes { return &driver.ReaderAttributes{Size: -1} }
func (decodedObject) As(any) bool                          { return false }

func (*decodingStore) ErrorCode(error) gcerrors.ErrorCode { return gcerrors.Unknown }

func (s *decodingStore) NewRangeReader(ctx context.Context, _ string, _, _ int64, _ *driver.ReaderOptions) (driver.Reader, error) {
	switch s.requests++; s.requests {
	case 1:
		return decodedObject{io.NopCloser(io.MultiReader(strings.NewReader("0123"), iotest.ErrReader(io.ErrUnexpectedEOF)))}, nil
	case 2:
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return decodedObject{io.NopCloser(strings.NewReader("0123456789"))}, nil
}

func TestADecodedObjectResumesAfterAStall(t *testing.T) {
	bucket := blob.NewBucket(new(decodingStore))
	synctest.Test(t, func(t *testing.T) {
		reader := &resumingReader{ctx: t.Context(), openAt: objectOpener(bucket, "key")}
		defer reader.Close()
		if got, err := io.ReadAll(reader); string(got) != "0123456789" || err != nil {
			t.Errorf("got %s, %v", got, err)
		}
	})
}
