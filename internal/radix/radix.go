// Package radix sorts 64-bit keys, stably and without comparing them.
package radix

import "math/bits"

// Item is a key and a reference to what it is the key of. Halving the key keeps it to twelve bytes.
type Item struct {
	high, low uint32
	Ref       uint32
}

// Key returns the item's key.
func (i Item) Key() uint64 { return uint64(i.high)<<32 | uint64(i.low) }

// SetKey changes the item's key.
func (i *Item) SetKey(key uint64) { i.high, i.low = uint32(key>>32), uint32(key) }

// SetSigned gives the item a key that sorts as a signed number does.
func (i *Item) SetSigned(key int64) { i.SetKey(uint64(key) ^ 1<<63) }

// Signed returns what SetSigned was given.
func (i Item) Signed() int64 { return int64(i.Key() ^ 1<<63) }

// fewItems is how many are sorted by insertion.
const fewItems = 24

// Sort orders items by key, keeping equal ones in order. Spare is scratch of at least the same length.
// It splits by the highest bits that differ, so shared prefixes cost one pass and nearly sorted keys stay in cache.
func Sort(items, spare []Item) {
	const manyItems = 1 << 8
	if len(items) <= fewItems {
		insertionSort(items)
		return
	}
	var differing, falls uint64
	first, previous := items[0].Key(), uint64(0)
	for _, item := range items {
		key := item.Key()
		_, fell := bits.Sub64(key, previous, 0)
		differing, falls, previous = differing|(key^first), falls|fell, key
	}
	switch {
	case falls == 0:
	case len(items) < manyItems:
		var ends [2 * manyItems]uint32
		split(items, spare[:len(items)], ends[:2<<bits.Len(uint(len(items)))], differing)
	default:
		splitWide(items, spare[:len(items)], differing)
	}
}

// splitWide keeps its large table out of the frame of every call of Sort.
//
//go:noinline
func splitWide(items, spare []Item, differing uint64) {
	var ends [1 << 12]uint32
	split(items, spare, ends[:min(len(ends), 2<<bits.Len(uint(len(items))))], differing)
}

func split(items, spare []Item, ends []uint32, differing uint64) {
	mask := uint64(len(ends) - 1)
	shift := max(bits.Len64(differing)-bits.Len64(mask), 0) & 63
	for _, item := range items {
		ends[item.Key()>>shift&mask]++
	}
	var start, largest uint32
	for digit, count := range ends {
		ends[digit], start, largest = start, start+count, max(largest, count)
	}
	for _, item := range items {
		end := &ends[item.Key()>>shift&mask]
		spare[*end] = item
		*end++
	}
	copy(items, spare)
	if differing&(1<<shift-1) == 0 {
		return
	}
	// One sweep finishes each stretch of small groups, since no item moves out of its own.
	sorted := uint32(0)
	if start = 0; largest > fewItems {
		for _, end := range ends {
			if end-start > fewItems {
				insertionSort(items[sorted:start])
				Sort(items[start:end], spare)
				sorted = end
			}
			start = end
		}
	}
	insertionSort(items[sorted:])
}

func insertionSort(items []Item) {
	for i := 1; i < len(items); i++ {
		item, at := items[i], i
		for key := item.Key(); at > 0 && items[at-1].Key() > key; at-- {
			items[at] = items[at-1]
		}
		items[at] = item
	}
}
