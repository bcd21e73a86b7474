package exec

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/group"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

// A column that is stored with dictionaries keeps one more for the whole table, to which each segment's own is
// mapped once. Grouping, joining or partitioning by it then never touches its values. Text always has dictionaries;
// whether whole numbers do is learnt from the first scan that reads them.

// storedPath names a table's column, or a path in one.
type storedPath struct {
	table, path string
	of          types.Type
}

func storedPathOf(node *plan.Scan, field plan.Field) storedPath {
	return storedPath{node.Table, strings.Join(field.Path, "\x00"), field.Column.Type}
}

// dictionaryKey has the tenant, so that one tenant's values never fill, or speed up, another's dictionary.
type dictionaryKey struct {
	tenant string
	storedPath
}

type dictionariesSeen storedPath

// hasDictionaries returns the flag that says whether a column of whole numbers has been seen with one.
func (e *Engine) hasDictionaries(column storedPath) *atomic.Bool {
	return e.flag(dictionariesSeen(column))
}

// flag returns something that queries have learnt about a column. It is false again if the cache has dropped it.
func (e *Engine) flag(key any) *atomic.Bool {
	isNew := false
	flag := memory.Keep(&e.dictionaries, key, func() *atomic.Bool { isNew = true; return new(atomic.Bool) })
	if isNew {
		e.dictionaries.Weigh(key, cacheEntryBytes)
	}
	return flag
}

// tableIDs is the table-wide dictionaries that one operator has in use.
type tableIDs struct {
	*execution
	used   map[dictionaryKey]*group.Dictionary
	unpins []func()
}

func (r *execution) newTableIDs() *tableIDs {
	return &tableIDs{execution: r, used: map[dictionaryKey]*group.Dictionary{}}
}

func (t *tableIDs) keyOf(column storedPath) *group.Key {
	shelf, owned := &t.engine.dictionaries, dictionaryKey{t.query.Caching.Tenant, column}
	t.used[owned] = memory.Keep(shelf, owned, func() *group.Dictionary { return group.NewLastingDictionary(column.of) })
	t.unpins = append(t.unpins, shelf.Pin(owned))
	return group.NewKey(t.used[owned])
}

// release leaves the dictionaries to the cache, unless they have outgrown it.
func (t *tableIDs) release() {
	shelf := &t.engine.dictionaries
	for owned, dictionary := range t.used {
		if !staysCached(dictionary) {
			shelf.Drop(owned)
			t.engine.flag(outgrown(owned)).Store(true)
			continue
		}
		dictionary.CachedBytes.Store(dictionary.SizeBytes())
		shelf.Weigh(owned, dictionary.SizeBytes())
	}
	for _, unpin := range t.unpins {
		unpin()
	}
}

type outgrown dictionaryKey

// storedText returns the column whose table-wide ids can stand in for the values of an expression over a node.
func (r *execution) storedText(node plan.Node, e *expr.Expr) (column storedPath, ok bool) {
	column, ok = originOf(node, e)
	column.of = e.Type
	return column, ok && e.Type == types.String && !r.engine.flag(outgrown{r.query.Caching.Tenant, column}).Load()
}

// mayGrow reports whether a query can afford to add more to a dictionary that it cannot spill.
func (r *execution) mayGrow(key *group.Key) bool {
	return uncachedBytes(key.Dictionary()) <= r.allowance.Budget.LimitBytes()/8
}

// keysFor returns the keys of an aggregate, and a function to call when they have been used.
func (r *execution) keysFor(node *plan.Aggregate) (keys []*group.Key, done func()) {
	ids := r.newTableIDs()
	for _, key := range node.Keys {
		origin, stored := originOf(node.Input, key.Value)
		origin.of = key.Value.Type // for a list, that of its elements
		if stored && (origin.of == types.String || origin.of == types.Long && r.engine.hasDictionaries(origin).Load()) {
			keys = append(keys, ids.keyOf(origin))
		} else {
			keys = append(keys, group.NewKey(group.NewDictionary(key.Value.Type)))
		}
	}
	return keys, ids.release
}

// staysCached reports whether a dictionary will serve later queries too. It leaves room for the maps to it.
func staysCached(d *group.Dictionary) bool {
	return d.Lasting() && d.SizeBytes() <= memory.CacheLimit()/2
}

// uncachedBytes returns the memory that a query must answer for on a dictionary's behalf.
func uncachedBytes(d *group.Dictionary) int64 {
	if !d.Lasting() {
		return d.SizeBytes()
	}
	return max(d.SizeBytes()-max(d.CachedBytes.Load(), memory.CacheShare()/2), 0)
}

// originOf returns the stored column whose values an expression over a node passes on unchanged.
func originOf(node plan.Node, e *expr.Expr) (storedPath, bool) {
	var assignments []plan.Assignment
	var input plan.Node
	switch node := node.(type) {
	case *plan.Scan:
		for _, field := range node.Fields {
			if field.Column == e {
				return storedPathOf(node, field), true
			}
		}
		return storedPath{}, false
	case *plan.Values:
		return originOf(node.From, e)
	case *plan.Filter:
		return originOf(node.Input, e)
	case *plan.Join:
		return originOf(node.Left, e)
	case *plan.Unnest:
		if e == node.Element {
			e = node.List.Untyped()
		}
		return originOf(node.Input, e)
	case *plan.Union:
		return originOfAll(node, slices.Index(node.Output, e))
	case *plan.Project:
		assignments, input = node.Output, node.Input
	case *plan.Aggregate:
		assignments, input = node.Keys, node.Input
	}
	for _, assignment := range assignments {
		if assignment.Column == e {
			return originOf(input, assignment.Value)
		}
	}
	return storedPath{}, false
}

// originOfAll is originOf for a column of a union, whose inputs must agree.
func originOfAll(union *plan.Union, position int) (origin storedPath, ok bool) {
	for i := 0; position >= 0 && i < len(union.Inputs); i++ {
		own, isStored := originOf(union.Inputs[i], union.Inputs[i].Columns()[position])
		if !isStored || ok && own != origin {
			return storedPath{}, false
		}
		origin, ok = own, true
	}
	return origin, ok
}
