package metadata

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
)

// Kind is a sort of document: a small named value, stored as JSON, that every snapshot holds whole.
// Its name and JSON are part of the catalog's format. A document that a snapshot gives out must not be changed.
type Kind[T any] struct {
	name  string
	limit int
}

// shelf holds the documents of one kind.
type shelf[T any] map[Tenant]map[string]*T

// shelfReaders has, for each kind, the routine that brings its shelf up to date.
var shelfReaders = map[string]func(s *statements, after Sequence, known any) any{}

// NewKind declares a kind, in a package-level variable. A tenant may have limit of its documents, or any number for zero.
func NewKind[T any](name string, limit int) Kind[T] {
	if shelfReaders[name] != nil {
		panic("metadata: two kinds are named " + name)
	}
	kind := Kind[T]{name: name, limit: limit}
	shelfReaders[name] = kind.read
	return kind
}

// Kinds names the kinds that the program has declared, in order.
func Kinds() []string { return slices.Sorted(maps.Keys(shelfReaders)) }

func (k Kind[T]) shelf(s *Snapshot) shelf[T] {
	found, _ := s.documents[k.name].(shelf[T])
	return found
}

// Get returns a document, or nil.
func (k Kind[T]) Get(s *Snapshot, tenant Tenant, name string) *T {
	s.note(read{kind: k.name, tenant: tenant, name: name})
	return k.shelf(s)[tenant][name]
}

// Names lists the names of a tenant's documents, in order.
func (k Kind[T]) Names(s *Snapshot, tenant Tenant) []string {
	s.note(read{kind: k.name, tenant: tenant, extent: oneTenant})
	return slices.Sorted(maps.Keys(k.shelf(s)[tenant]))
}

// List returns a tenant's documents by name.
func (k Kind[T]) List(s *Snapshot, tenant Tenant) []*T {
	names := k.Names(s, tenant)
	documents := make([]*T, len(names))
	for i, name := range names {
		documents[i] = k.shelf(s)[tenant][name]
	}
	return documents
}

// All yields the documents of every tenant, in no order. One that has not changed keeps its address between snapshots.
func (k Kind[T]) All(s *Snapshot) iter.Seq2[Tenant, *T] {
	s.note(read{kind: k.name, extent: wholeKind})
	return func(yield func(Tenant, *T) bool) {
		for tenant, documents := range k.shelf(s) {
			for _, document := range documents {
				if !yield(tenant, document) {
					return
				}
			}
		}
	}
}

// Edit is a write of documents in progress.
type Edit struct {
	// Before is the catalog just before the write, which no other write can come between.
	Before   *Snapshot
	AtMillis int64
	writing  *writing
}

// Edit makes one write of whatever change puts. If that fails, nothing is written.
func (c *Catalog) Edit(ctx context.Context, change func(Edit) error) error {
	return c.write(ctx, func(w *writing) error { return change(Edit{w.before, w.atMillis, w}) })
}

// EditAsLeader is Edit, and fails with errs.Conflict if a later epoch has begun.
func (c *Catalog) EditAsLeader(ctx context.Context, epoch Epoch, change func(Edit) error) error {
	return c.writeAsLeader(ctx, epoch, func(w *writing) error { return change(Edit{w.before, w.atMillis, w}) })
}

// Put adds or replaces a document, or with nil removes it.
func (k Kind[T]) Put(e Edit, tenant Tenant, name string, document *T) error {
	known := k.shelf(e.Before)[tenant]
	if k.limit > 0 && document != nil && known[name] == nil && len(known) >= k.limit {
		return errs.New(errs.ResourceLimit, "the %s [%s] cannot be added: there can be at most %d", k.name, name, k.limit)
	}
	k.put(e.writing, tenant, name, document)
	return nil
}

func (k Kind[T]) put(w *writing, tenant Tenant, name string, document *T) {
	w.exec(`INSERT INTO documents VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (tenant, kind, name) DO UPDATE SET body = excluded.body, changed = excluded.changed`,
		tenant, k.name, name, asJSON(&document), w.sequence)
}

// read returns a copy of a shelf with the changes made after a write.
func (k Kind[T]) read(s *statements, after Sequence, known any) any {
	var (
		tenant   Tenant
		name     string
		document *T
	)
	old, _ := known.(shelf[T])
	next, copied := shelf[T]{}, map[Tenant]bool{}
	maps.Copy(next, old)
	s.each(`SELECT tenant, name, body FROM documents WHERE changed > $1 AND kind = $2`, []any{after, k.name}, func() {
		if !copied[tenant] {
			next[tenant], copied[tenant] = map[string]*T{}, true
			maps.Copy(next[tenant], old[tenant])
		}
		if next[tenant][name] = document; document == nil {
			delete(next[tenant], name)
		}
	}, &tenant, &name, asJSON(&document))
	return next
}

// readDocuments returns known, or a copy of it with the changes made after a write.
func readDocuments(s *statements, after Sequence, known map[string]any) map[string]any {
	var kind string
	var changed []string
	s.each(`SELECT DISTINCT kind FROM documents WHERE changed > $1`, []any{after}, func() { changed = append(changed, kind) }, &kind)
	if len(changed) == 0 {
		return known
	}
	next := maps.Clone(known)
	for _, kind := range changed {
		if read := shelfReaders[kind]; read != nil { // a program need not link every kind's package
			next[kind] = read(s, after, known[kind])
		}
	}
	return next
}
