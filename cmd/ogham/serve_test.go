package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func parseServe(t *testing.T, file string, args ...string) (serveCommand, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "ogham.json")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	var cli commands
	_, err := newParser(&cli).Parse(append([]string{"serve", "--config", path}, args...))
	return cli.Serve, err
}

func TestFlagsWinOverVariablesAndVariablesOverTheFile(t *testing.T) {
	t.Setenv("OGHAM_DATA", "variable")
	t.Setenv("OGHAM_ADMIN_TOKEN", "variable")
	serve, err := parseServe(t, "\uFEFF"+`{"data": "file", "admin_token": "file", "memory": "1GiB", "max-queries": 3, "pprof": true}`, "--data", "flag")
	got := serve.serverConfig()
	if err != nil || got.DataDir != "flag" || got.AdminToken != "variable" || got.MemoryBytes != 1<<30 || got.MaxQueries != 3 || !got.Pprof ||
		got.Listen != "127.0.0.1:8888" || got.QueryTimeout != 5*time.Minute {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for file, want := range map[string]string{
		`{"admin-tokn": "x"}`: "did you mean 'admin-token'", `{"memory": "lots"}`: "not a size", `{"max-queries": 0}`: "above zero", `data = x`: "not a JSON object",
	} {
		if _, err := parseServe(t, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}
