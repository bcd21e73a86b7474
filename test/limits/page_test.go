package limits

import (
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Both the page's figures and the code's constants become expressions of plain numbers.
var asNumbers = strings.NewReplacer(
	",", "", " bytes", "", " KiB", "<<10", " MiB", "<<20", " seconds", "", " minutes", "*60", " hour", "*3600",
	"time.Second", "1", "time.Minute", "60", "time.Hour", "3600",
)

// TestThePageIsTrue checks each figure that is followed by a comment that names its constant.
func TestThePageIsTrue(t *testing.T) {
	page, err := os.ReadFile("../../docs/limits.md")
	check(t, err)
	figures := regexp.MustCompile(`(\d[\d,]*(?: \w+)?)<!-- (\S+)\.(\w+) -->`).FindAllStringSubmatch(string(page), -1)
	if len(figures) != strings.Count(string(page), "<!--") {
		t.Errorf("only %d of the comments follow a figure", len(figures))
	}
	for _, found := range figures {
		figure, folder, name := found[1], found[2], found[3]
		definition := constant(t, folder, name)
		same, err := types.Eval(token.NewFileSet(), nil, token.NoPos, asNumbers.Replace(figure+" == "+definition))
		if err != nil || same.Value.String() != "true" {
			t.Errorf("the page says %s, and %s.%s is %q", figure, folder, name, definition)
		}
	}
}

// constant returns the text of a constant's value. It may be the first of several on its line.
func constant(t *testing.T, folder, name string) string {
	definition := regexp.MustCompile(`(?m)^(?:const |\t)` + name + `(?:, \w+)* += ([^,/\n]+)`)
	files, _ := filepath.Glob("../../" + folder + "/*.go")
	for _, file := range files {
		source, err := os.ReadFile(file)
		check(t, err)
		if found := definition.FindSubmatch(source); found != nil {
			return string(found[1])
		}
	}
	return ""
}
