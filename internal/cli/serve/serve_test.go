package serve

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
)

func parseServe(t *testing.T, file string, args ...string) (Command, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "ogham.json")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	var command Command
	_, err := kong.Must(&command, Options()...).Parse(append([]string{"--config", path}, args...))
	return command, err
}

func TestFlagsWinOverVariablesAndVariablesOverTheFile(t *testing.T) {
	t.Setenv("OGHAM_DATA", "variable")
	t.Setenv("OGHAM_ADMIN_TOKEN", "variable")
	serve, err := parseServe(t, "\uFEFF"+`{"data": "file", "admin_token": "file", "memory": "1GiB", "max-queries": 3, "pprof": true,
		"kafka-properties": {"a": "b,c"}}`, "--data", "flag")
	got := serve.serverConfig()
	if err != nil || got.DataDir != "flag" || got.AdminToken != "variable" || got.MemoryBytes != 1<<30 || got.MaxQueries != 3 || !got.Pprof ||
		got.Listen != "127.0.0.1:8888" || got.QueryTimeout != 5*time.Minute || got.KafkaProperties != `{"a":"b,c"}` {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for file, want := range map[string]string{
		`{"admin-tokn": "x"}`: "did you mean 'admin-token'", `{"memory": "lots"}`: "not a size", `{"max-queries": 0}`: "above zero", `data = x`: "not a JSON object",
		`{"roles": ["broker", "historicl"]}`: "did you mean 'historical'",
	} {
		if _, err := parseServe(t, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}
