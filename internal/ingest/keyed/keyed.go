// Package keyed works out which rows of a table with a primary key count.
//
// A table's published rows never have a key twice: each commit hides the rows that its own replace. What is not
// published yet stays as the events that came, and a Resolver folds those over the published rows. Its result
// depends on nothing but those two, so replicas agree and a restart has nothing to recover. Settle does the same
// for the files of a batch job. Both find keys through an Index for each segment, which is derived from it.
package keyed

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Op is what an event does to the row that has its key.
type Op uint8

// The operations.
const (
	Upsert Op = iota // replaces it
	Patch            // sets the fields that the event has
	Delete
)

var opNames = []string{"upsert", "patch", "delete"}

// ParseOp reads an operation's name. The empty name is Upsert.
func ParseOp(name string) (Op, error) {
	if at := slices.Index(opNames, name); at >= 0 || name == "" {
		return Op(max(at, 0)), nil
	}
	return Upsert, errs.Invalid("the operation %.100q is not upsert, patch or delete", name)
}

// NoVersion is below every version. An event that has it applies whatever the row's version is.
const NoVersion = math.MinInt64

// MaxKeyBytes limits the values of a key together.
const MaxKeyBytes = 4096

// AppendKey encodes one row of a key's columns, which are flat and not null there. Tombstones store the result.
func AppendKey(dst []byte, columns []*vector.Vector, row int) []byte {
	for i, column := range columns {
		if column.Type != types.String {
			dst = binary.BigEndian.AppendUint64(dst, uint64(column.Longs[row]))
			continue
		}
		if i < len(columns)-1 {
			dst = binary.AppendUvarint(dst, uint64(len(column.Strings[row])))
		}
		dst = append(dst, column.Strings[row]...)
	}
	return dst
}

// VersionAt returns a row's version from a flat column of numbers, which is nil if there is none.
func VersionAt(column *vector.Vector, row int) int64 {
	switch {
	case column == nil || column.IsNull(row):
		return NoVersion
	case column.Type.Layout() == types.Doubles:
		return types.SortKey(column.Doubles[row])
	}
	return max(column.Longs[row], NoVersion+1)
}

// Event is what a row of live input means, apart from its values.
type Event struct {
	ArrivalMillis int64
	Version       int64
	Row           uint32 // in its part
	Part          uint16
	Op            Op
	Untimed       bool // its time is only a stand-in, so a patch keeps the row's own

	keyEnd, clearedEnd uint32
}

// Log is events in the order that they came. Appending to one never changes a copy made earlier.
type Log struct {
	Events  []Event
	keys    []byte
	cleared []string
}

// Append adds an event with its key and, for a patch, the columns that it sets to null.
func (l *Log) Append(event Event, key []byte, cleared []string) {
	l.keys, l.cleared = append(l.keys, key...), append(l.cleared, cleared...)
	event.keyEnd, event.clearedEnd = uint32(len(l.keys)), uint32(len(l.cleared))
	l.Events = append(l.Events, event)
}

// AppendLog adds all of another log's events.
func (l *Log) AppendLog(other *Log) {
	for i, event := range other.Events {
		l.Append(event, other.key(i), other.clearedBy(i))
	}
}

// Reset empties a log of which there is no copy.
func (l *Log) Reset() { l.Events, l.keys, l.cleared = l.Events[:0], l.keys[:0], l.cleared[:0] }

// SizeBytes estimates the memory that the events take, with what a Resolver keeps of them.
func (l *Log) SizeBytes() int64 {
	const (
		textBytes     = int(unsafe.Sizeof(""))
		resolvedBytes = int(unsafe.Sizeof(link{}) + unsafe.Sizeof(history{}) + 2*unsafe.Sizeof(slot{}))
	)
	return int64(cap(l.Events)*int(unsafe.Sizeof(Event{})) + cap(l.keys) + cap(l.cleared)*textBytes + len(l.Events)*resolvedBytes)
}

func (l *Log) before(i int) Event {
	if i == 0 {
		return Event{}
	}
	return l.Events[i-1]
}

func (l *Log) key(i int) []byte { return l.keys[l.before(i).keyEnd:l.Events[i].keyEnd] }

func (l *Log) clearedBy(i int) []string {
	return l.cleared[l.before(i).clearedEnd:l.Events[i].clearedEnd]
}
