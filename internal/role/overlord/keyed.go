package overlord

import (
	"maps"
	"slices"

	"github.com/ogham-db/ogham/metadata"
)

// joinKeyed gives all partitions of all streams of a keyed table the same readers, since any of them may have a
// given key. It leaves one demand for each such table, and returns for the other streams the one that they follow.
func joinKeyed(snapshot *metadata.Snapshot, demands map[streamKey]demand) map[streamKey]streamKey {
	follows, leads := map[streamKey]streamKey{}, map[metadata.TableID]streamKey{}
	for _, key := range slices.SortedFunc(maps.Keys(demands), streamKey.compare) {
		if !snapshot.TableByID(key.table).Keyed() {
			continue
		}
		replicas := demands[key].replicas
		lead, led := leads[key.table]
		if led {
			follows[key] = lead
			delete(demands, key)
		} else {
			lead, leads[key.table] = key, key
		}
		demands[lead] = demand{1, max(replicas, demands[lead].replicas)}
	}
	return follows
}
