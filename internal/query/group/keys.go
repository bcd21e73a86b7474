package group

import (
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/vector"
)

// Key turns one key column into the ids of a dictionary. It is safe for concurrent use.
type Key struct {
	dictionary *Dictionary
	ids        *vector.Tabulator[uint32]
}

// NewKey returns a key for one query.
func NewKey(dictionary *Dictionary) *Key {
	return &Key{dictionary: dictionary, ids: vector.NewTabulator(dictionary.identity, dictionary.intern)}
}

// Dictionary returns what the key's ids refer to.
func (k *Key) Dictionary() *Dictionary { return k.dictionary }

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
	if table := k.ids.Table(v); table != nil {
		kernel.Gather32(ids, table, v.Codes)
	} else {
		k.dictionary.intern(a, v.Flatten(a), ids)
	}
	return aggregate.Groups{Len: v.Len, IDs: ids}
}
