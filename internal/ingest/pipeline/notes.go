package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ogham-db/ogham/internal/types"
)

const (
	maxNotes        = 30
	maxNotedColumns = 10
)

// Notes collects what was guessed about a job's files. The zero value is ready, and nil keeps nothing.
type Notes struct {
	mutex   sync.Mutex
	notes   []note
	dropped int
}

// note is said once, however many files it is true of.
type note struct {
	text, firstFile string
	otherFiles      int
}

func (n *Notes) add(file string, texts []string) {
	if n == nil {
		return
	}
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, text := range texts {
		switch at := slices.IndexFunc(n.notes, func(known note) bool { return known.text == text }); {
		case at >= 0:
			n.notes[at].otherFiles++
		case len(n.notes) < maxNotes:
			n.notes = append(n.notes, note{text: text, firstFile: file})
		default:
			n.dropped++
		}
	}
}

// Sentences returns the notes of a job that has ended, and how the columns that it wrote differ from the table's.
func (n *Notes) Sentences(table, written types.Schema) (sentences []string) {
	for _, note := range n.notes {
		if note.otherFiles > 0 {
			note.firstFile += fmt.Sprintf(" and %d more", note.otherFiles)
		}
		sentences = append(sentences, note.firstFile+": "+note.text)
	}
	if n.dropped > 0 {
		sentences = append(sentences, fmt.Sprintf("%d more notes are left out", n.dropped))
	}
	var added, retyped []string
	for _, column := range written {
		if at := table.Index(column.Name); at < 0 && len(table) > 1 {
			added = append(added, column.Name)
		} else if at >= 0 && table[at].Type.IsNumeric() && column.Type == types.String {
			retyped = append(retyped, column.Name)
		}
	}
	tell := func(what string, names []string) {
		if len(names) > maxNotedColumns {
			names = append(names[:maxNotedColumns], "…")
		}
		if len(names) > 0 {
			sentences = append(sentences, fmt.Sprintf("%s: [%s]", what, strings.Join(names, "], [")))
		}
	}
	tell("columns that are new to the table", added)
	tell("columns that held numbers, and are now text", retyped)
	return sentences
}
