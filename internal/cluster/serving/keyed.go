package serving

import (
	"slices"

	"github.com/ogham-db/ogham/metadata"
)

// ReadGroups returns the groups that a query asks for: LiveGroups, except that a keyed table has only one,
// since which of its rows count depends on all of its streams.
func ReadGroups(snapshot *metadata.Snapshot, table *metadata.Table) []LiveGroup {
	groups := LiveGroups(snapshot, table)
	if !table.Keyed() || len(groups) < 2 {
		return groups
	}
	isPush := func(group LiveGroup) bool { return group.Cut.Stream == metadata.PushStream }
	first := slices.IndexFunc(groups, func(group LiveGroup) bool { return !isPush(group) })
	all := LiveGroup{Cut: groups[first].Cut, Servers: slices.Clone(groups[first].Servers), Cell: groups[first].Cell}
	for _, group := range slices.Delete(groups, first, first+1) {
		group.Cut.Sequence = 0
		if all.Cut.With = append(all.Cut.With, group.Cut); !isPush(group) { // any server can read pushes
			all.Servers = slices.DeleteFunc(all.Servers, func(id string) bool { return !slices.Contains(group.Servers, id) })
		}
	}
	return []LiveGroup{all}
}

// Streams returns the cut itself and those that go with it, each on its own.
func (c Cut) Streams() []Cut {
	all := append([]Cut{c}, c.With...)
	for i := range all {
		all[i].Sequence, all[i].With = c.Sequence, nil
	}
	return all
}
