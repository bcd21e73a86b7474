package external

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func wantRefusal(t *testing.T, what string, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("%s: got %v, want an error with %q", what, err, part)
	}
}

// The dialer here never uses the network, except to reach the test's own server.
func TestLinkLocalAddressesAreRefusedBeforeConnecting(t *testing.T) {
	var keys []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if keys = append(keys, r.Header.Get("X-Key")); r.URL.Query().Has("to") {
			http.Redirect(w, r, "http://"+r.URL.Query().Get("to")+"/", http.StatusFound)
		}
	}))
	defer server.Close()
	names := map[string]string{
		"first.test": "192.0.2.1", "second.test": "192.0.2.1",
		"four.test": "169.254.0.1", "six.test": "fe80::1%eth0", "mapped.test": "::ffff:169.254.0.1", "listed.test": metadataAddresses[0].String(),
	}
	client := dialer{
		resolve: func(_ context.Context, _, host string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr(names[host])}, nil
		},
		connect: func(ctx context.Context, network, address string) (net.Conn, error) {
			if address != "192.0.2.1:80" {
				return nil, errors.New("the guard let this through")
			}
			return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		},
	}.client()
	get := func(address string) error {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address, nil)
		request.Header.Set("X-Key", "k")
		response, err := client.Do(request)
		if err == nil {
			response.Body.Close()
		}
		return err
	}
	if err := get("first.test?to=second.test"); err != nil || strings.Join(keys, ",") != "k," {
		t.Errorf("the hosts saw the keys %q, with error %v", keys, err)
	}
	for _, host := range []string{"four.test", "six.test", "mapped.test", "listed.test"} {
		wantRefusal(t, host, get(host), "is refused")
		wantRefusal(t, "a redirect to "+host, get("first.test?to="+host), "is refused")
	}
}

func TestPrivateFilesAndObjects(t *testing.T) {
	data, open := t.TempDir(), t.TempDir()
	err := errors.Join(os.WriteFile(filepath.Join(data, "token"), nil, 0o600), os.WriteFile(filepath.Join(open, "rows"), nil, 0o600),
		os.Symlink(data, filepath.Join(open, "link")))
	if err != nil {
		t.Fatal(err)
	}
	defer Protect(Private{Places: []string{data, "", "s3://lake?prefix=ogham/"}})()
	for _, path := range []string{data + "/token", open + "/link/token", open + "/../" + filepath.Base(data) + "/token"} {
		_, err := NewFiles().Open(path)
		wantRefusal(t, path, err, "server's own")
	}
	wantRefusal(t, "deep storage", CheckObject("s3", "lake", "in/../ogham/a"), "server's own")
	_, err = NewFiles().Stat(open + "/rows")
	if err := errors.Join(err, CheckObject("s3", "lake", "in/a"), CheckObject("s3", "other", "ogham/a")); err != nil {
		t.Error(err)
	}
}

func TestGetenv(t *testing.T) {
	defer Protect(Private{Secrets: []string{"", "the-admin-token"}})()
	t.Setenv("OGHAM_ANYTHING", "x")
	t.Setenv("COPIED", "Bearer the-admin-token")
	t.Setenv("SHOP_PASSWORD", "open")
	for name, part := range map[string]string{"OGHAM_ANYTHING": "server's own", "COPIED": "server's own", "NEVER_SET_ANYWHERE": "not set"} {
		_, err := Getenv(name)
		wantRefusal(t, name, err, part)
	}
	if value, err := Getenv("SHOP_PASSWORD"); value != "open" {
		t.Errorf("got %q, %v", value, err)
	}
}
