// Package ogham is all the client that the examples need: Ogham's API is plain HTTP.
package ogham

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
)

// URL is the server's address, as the ogham command finds it.
var URL = cmp.Or(os.Getenv("OGHAM_URL"), "http://127.0.0.1:8888")

// Headers carry OGHAM_TOKEN, if the server needs one.
func Headers() map[string]string {
	if token := os.Getenv("OGHAM_TOKEN"); token != "" {
		return map[string]string{"Authorization": "Bearer " + token}
	}
	return nil
}

// Post sends JSON or SQL.
func Post(ctx context.Context, path, body string) error {
	return send(ctx, http.MethodPost, path, body)
}

// Delete removes what a path names.
func Delete(ctx context.Context, path string) error { return send(ctx, http.MethodDelete, path, "") }

func send(ctx context.Context, method, path, body string) error {
	request, err := http.NewRequestWithContext(ctx, method, URL+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	for name, value := range Headers() {
		request.Header.Set(name, value)
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("is `ogham serve` running? %w", err)
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s", method, path, text)
	}
	return err
}
