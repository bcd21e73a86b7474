// Package install checks what "go install MODULE/cmd/ogham@VERSION" needs, and a build in a clone does not.
package install

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/zip"
)

const root = "../.."

// file is a path from the root, with slashes.
type file string

func (f file) Path() string                 { return string(f) }
func (f file) Lstat() (os.FileInfo, error)  { return os.Lstat(filepath.Join(root, string(f))) }
func (f file) Open() (io.ReadCloser, error) { return os.Open(filepath.Join(root, string(f))) }

func TestTheModuleReplacesNothing(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(root, "go.mod"))
	if err != nil {
		t.Fatal(err)
	}
	module, err := modfile.Parse("go.mod", text, nil)
	if err != nil {
		t.Fatal(err)
	}
	if len(module.Replace)+len(module.Exclude) > 0 {
		t.Error("go install refuses a module with a replace or exclude directive")
	}
}

// A module's zip refuses some names and sizes, and leaves out links, nested modules and what git ignores.
func TestTheModulesZipHasEveryEmbeddedFile(t *testing.T) {
	listed, err := exec.Command("git", "-C", root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").Output()
	if err != nil || len(listed) == 0 {
		t.Skip("this is not a git clone:", err)
	}
	var files []zip.File
	for path := range strings.SplitSeq(strings.TrimSuffix(string(listed), "\x00"), "\x00") {
		if _, err := file(path).Lstat(); err == nil { // or it is being deleted
			files = append(files, file(path))
		}
	}
	zipped, err := zip.CheckFiles(files)
	if err != nil {
		t.Fatal(err)
	}

	embedded, err := exec.Command("go", "list", "-C", root, "-deps", "-f",
		`{{if and .Module .Module.Main}}{{range .EmbedFiles}}{{$.ImportPath}}/{{.}}{{"\n"}}{{end}}{{end}}`, "./cmd/ogham").Output()
	if err != nil || len(embedded) == 0 {
		t.Fatal("no embedded files are listed:", err)
	}
	for line := range strings.Lines(string(embedded)) {
		if path := strings.TrimPrefix(strings.TrimSpace(line), "github.com/ogham-db/ogham/"); !slices.Contains(zipped.Valid, path) {
			t.Errorf("%s is embedded, but would be missing from the module's zip", path)
		}
	}
}
