// Package layers checks that imports point one way.
package layers

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/ogham-db/ogham/"

// layers lists folders from the bottom up. A package may import from its own layer and those below.
// The longest folder that holds a package decides its layer.
var layers = [][]string{
	{"internal/errs", "internal/bug", "internal/version", "internal/kernel", "internal/fair", "internal/mapped", "internal/metrics", "internal/radix", "internal/wait", "web"},
	{"internal/chrono", "internal/types", "internal/memory", "internal/durable", "sql"},
	{"internal/sketch"},
	{"internal/vector"},
	{"segment"},
	{"internal/query"},
	{"internal/ingest"},
	{"metadata"},
	{"internal/access", "internal/command", "internal/crew", "internal/quota"},
	{"internal/cluster"},
	{
		"internal/ingest/statement", "internal/lookup", "internal/table", "internal/connector", "internal/standing",
		"internal/alert", "internal/rule", "internal/join", "internal/identity", "internal/tenant",
	},
	{"internal/role"},
	{"internal/api"},
	{"internal/server", "internal/client"},
	{"internal/cli", "cmd", "test", "bench", "internal/query/querytest"},
}

// adapters names the only folders that may import each outside system's client.
var adapters = map[string][]string{
	"github.com/segmentio/kafka-go": {"internal/ingest/stream/kafka", "test", "bench"},
	"gocloud.dev/blob":              {"internal/cluster/deepstore", "internal/ingest/source", "internal/ingest/statement/export", "internal/cli", "cmd"},
	"modernc.org/sqlite":            {"metadata"},
	"github.com/jackc/pgx":          {"metadata", "internal/ingest/source/database", "internal/connector", "test"},
	"github.com/go-zookeeper/zk":    {"internal/cluster/discovery/zookeeper"},
}

func within(pkg, folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") }

func layerOf(t *testing.T, pkg string) int {
	layer, longest := -1, 0
	for i, folders := range layers {
		for _, folder := range folders {
			if within(pkg, folder) && len(folder) > longest {
				layer, longest = i, len(folder)
			}
		}
	}
	if layer < 0 {
		t.Errorf("%s is in no layer", pkg)
	}
	return layer
}

func roleOf(pkg string) string {
	rest, _ := strings.CutPrefix(pkg, "internal/role/")
	if rest == pkg {
		return ""
	}
	role, _, _ := strings.Cut(rest, "/")
	return role
}

func TestEveryFolderExists(t *testing.T) {
	for _, folder := range slices.Concat(slices.AppendSeq(slices.Clone(layers), maps.Values(adapters))...) {
		if _, err := os.Stat(filepath.Join("..", "..", folder)); err != nil {
			t.Error(err)
		}
	}
}

func TestImportsPointDown(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		names := strings.Fields(line)
		pkg := strings.TrimPrefix(names[0], module)
		layer := layerOf(t, pkg)
		for _, name := range names[1:] {
			imported, ours := strings.CutPrefix(name, module)
			if ours && layerOf(t, imported) > layer {
				t.Errorf("%s imports %s, which lies above it", pkg, imported)
			}
			if from, to := roleOf(pkg), roleOf(imported); from != "" && to != "" && from != to {
				t.Errorf("the role %s imports the role %s", pkg, imported)
			}
			for client, allowed := range adapters {
				if within(name, client) && !slices.ContainsFunc(allowed, func(folder string) bool { return within(pkg, folder) }) {
					t.Errorf("%s imports %s, which belongs in %v", pkg, name, allowed)
				}
			}
		}
	}
}
