package standing

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

// place is a partition of one of a table's streams.
type place struct {
	stream    string
	partition stream.Partition
}

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.stream, other.stream), cmp.Compare(p.partition, other.partition))
}

// placesOf lists in order the partitions that can have live rows.
func placesOf(commit *metadata.Snapshot, table *metadata.Table) (places []place) {
	for _, group := range serving.LiveGroups(commit, table) {
		for partition := range group.Cut.From {
			places = append(places, place{group.Cut.Stream, partition})
		}
	}
	slices.SortFunc(places, place.compare)
	return places
}

// footing is equal for two states of a table if offsets alone tell how their rows differ.
type footing struct {
	table    metadata.TableID
	revision metadata.Sequence
	places   string
}

func footingOf(table *metadata.Table, places []place) footing {
	var names strings.Builder
	for _, p := range places {
		fmt.Fprintf(&names, "%q%q", p.stream, p.partition)
	}
	return footing{table.ID, max(table.Altered, table.Loaded), names.String()}
}

// position has an offset for each of a table's places. One that has been handed on is not changed.
type position []stream.Offset

// positionOf returns where a table's cuts end.
func positionOf(table Table, places []place) position {
	at := make(position, len(places))
	for i, p := range places {
		at[i] = table.Streams[p.stream][p.partition].Offset
	}
	for _, cut := range table.Cuts {
		for partition, end := range cut.To {
			if i, found := slices.BinarySearchFunc(places, place{cut.Stream, partition}, place.compare); found {
				at[i] = end.Offset
			}
		}
	}
	return at
}

// covers reports whether p is nowhere before other.
func (p position) covers(other position) bool {
	for i, offset := range other {
		if p[i] < offset {
			return false
		}
	}
	return true
}

// latest returns the later offset of each place.
func (p position) latest(other position) position {
	switch {
	case p.covers(other):
		return p
	case other.covers(p):
		return other
	}
	both := slices.Clone(p)
	for i, offset := range other {
		both[i] = max(both[i], offset)
	}
	return both
}

// eventID is how far a view had come. Any broker can go on from it.
type eventID struct {
	// origin is a hash of the plan and of its tables' footings, without which the rest means nothing.
	origin  uint64
	lastKey int64
	offsets position // those of each table in turn
}

func (e eventID) String() string {
	data := binary.AppendVarint(binary.BigEndian.AppendUint64(nil, e.origin), e.lastKey)
	for _, offset := range e.offsets {
		data = binary.AppendVarint(data, int64(offset))
	}
	return base64.RawURLEncoding.EncodeToString(data)
}

// parseEventID returns nil for text that is none.
func parseEventID(text string) *eventID {
	const originBytes = 8
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(data) <= originBytes {
		return nil
	}
	var numbers position
	for rest := data[originBytes:]; len(rest) > 0; {
		number, size := binary.Varint(rest)
		if size <= 0 {
			return nil
		}
		numbers, rest = append(numbers, stream.Offset(number)), rest[size:]
	}
	return &eventID{origin: binary.BigEndian.Uint64(data), lastKey: int64(numbers[0]), offsets: numbers[1:]}
}
