package standing

import (
	"slices"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

// followCatalog has the members plan again if anything has changed that a plan may depend on.
func (f *feed) followCatalog() error {
	before, commit := f.commit, f.hub.config.Catalog.Snapshot()
	if commit == before && f.followers != nil {
		return nil
	}
	table := commit.TableByID(f.footing.table)
	if table == nil || footingOf(table, placesOf(commit, table)) != f.footing {
		return errMoved
	}
	f.commit = commit
	f.regroup(table)
	// Publishing only tells the catalog of columns that the feed knows already.
	if wider := table.Schema.Widen(f.schema); !slices.Equal(wider, f.schema) || !isAsPlanned(table, before.TableByID(table.ID)) {
		f.schema = wider
		f.replanAll()
	}
	for m := range f.members {
		if !m.view.reads.Load().HoldIn(commit) {
			f.replan(m)
		}
	}
	return nil
}

// isAsPlanned reports whether a table has lost nothing that a plan may have used.
func isAsPlanned(table, planned *metadata.Table) bool {
	return table == planned || table.Name == planned.Name && table.Definition == planned.Definition &&
		slices.Equal(table.Schema, table.Schema.Widen(planned.Schema))
}

// replan has a member check its plan before it takes any rows after those that it has been given.
func (f *feed) replan(m *member) {
	m.deliver(delivery{reached: f.positionOf(m)})
	m.post(func(w *work) { w.replan = true })
}

func (f *feed) replanAll() {
	for m := range f.members {
		f.replan(m)
	}
}

func (f *feed) widen(schema types.Schema) {
	if slices.Equal(schema, f.schema) {
		return
	}
	if wider := f.schema.Widen(schema); !slices.Equal(wider, f.schema) {
		f.schema = wider
		f.replanAll()
	}
}

// widenPath has the members plan again that took the values at a path for less varied than they are.
func (f *feed) widenPath(at int, forms types.Forms) {
	if forms&^f.forms[at] == 0 {
		return
	}
	f.forms[at] |= forms
	for m := range f.members {
		if planned, asked := m.forms[f.paths[at]]; asked && planned != f.forms[at] {
			f.replan(m)
		}
	}
}

// watchPaths takes in the forms that a joiner was planned by, and reports whether they are all that are known.
func (f *feed) watchPaths(planned map[string]types.Forms) (current bool) {
	current = true
	for path, forms := range planned {
		at := slices.Index(f.paths, path)
		if at < 0 {
			at, f.paths, f.forms = len(f.paths), append(f.paths, path), append(f.forms, 0)
		}
		f.widenPath(at, forms)
		current = current && f.forms[at] == forms
	}
	return current
}
