package group

import (
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Key turns one key column into the ids of a dictionary. It is safe for concurrent use.
type Key struct {
	dictionary *Dictionary
	ids        *vector.Tabulator[uint32]
	// tabulated is set while a table gives the ids of text that repeats, so that no row is hashed.
	tabulated atomic.Bool
}

// NewKey returns a key for one query.
func NewKey(dictionary *Dictionary) *Key {
	return &Key{dictionary: dictionary, ids: vector.NewTabulator(dictionary.identity, dictionary.intern)}
}

// Dictionary returns what the key's ids refer to.
func (k *Key) Dictionary() *Dictionary { return k.dictionary }

// IDs returns the id of each row of v as a whole number; null is zero.
func (k *Key) IDs(a *vector.Arena, v *vector.Vector) *vector.Vector {
	ids := a.Flat(types.Long, v.Len)
	kernel.WidenLongs(ids.Longs, k.encode(a, v).Each(a), 0)
	return ids
}

// encode returns the id of each row of v. They may be v's own codes, so must not be changed.
func (k *Key) encode(a *vector.Arena, v *vector.Vector) aggregate.Groups {
	if own, ok := v.Domain.(*snapshot); ok && own.owner == k.dictionary {
		return aggregate.Groups{Len: v.Len, IDs: v.Codes}
	}
	if v.Constant {
		id := a.Codes(1)
		k.dictionary.intern(a, v.Slice(a, 0, 1).Flatten(a), id)
		return aggregate.Groups{Len: v.Len, Only: id[0]}
	}
	ids := a.Codes(v.Len)
	if k.dictionary.spanned(a, v, ids) {
		return aggregate.Groups{Len: v.Len, IDs: ids}
	}
	table := k.ids.Table(v)
	if tabulated := table != nil && v.Type == types.String && !v.SeldomRepeats(); tabulated != k.tabulated.Load() {
		k.tabulated.Store(tabulated)
	}
	if table != nil {
		kernel.Gather32(ids, table, v.Codes)
	} else {
		k.dictionary.intern(a, v.Flatten(a), ids)
	}
	return aggregate.Groups{Len: v.Len, IDs: ids}
}
