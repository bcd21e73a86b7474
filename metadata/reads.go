package metadata

import (
	"reflect"
	"slices"
	"sync"
)

// Reads is the documents that were looked at through a snapshot, so that what was made of them can be kept
// until one changes. It is safe for concurrent use.
type Reads struct {
	mu    sync.Mutex
	reads []read
}

// read is one document, or all of a tenant's of a kind, or all of a kind.
type read struct {
	kind   string
	tenant Tenant
	name   string
	extent extent
	seen   any // its address, which it keeps for as long as it is unchanged
}

type extent uint8

const (
	oneDocument extent = iota
	oneTenant
	wholeKind
)

func (s shelf[T]) address(r read) any {
	switch r.extent {
	case oneDocument:
		return s[r.tenant][r.name]
	case oneTenant:
		return reflect.ValueOf(s[r.tenant]).UnsafePointer()
	default:
		return reflect.ValueOf(s).UnsafePointer()
	}
}

func (s *Snapshot) address(r read) any {
	found, exists := s.documents[r.kind].(interface{ address(read) any })
	if !exists {
		return nil
	}
	if address := found.address(r); !reflect.ValueOf(address).IsNil() {
		return address
	}
	return nil
}

// Noting returns the same snapshot, but one that notes the documents that are looked at.
func (s *Snapshot) Noting() (*Snapshot, *Reads) {
	noting := *s
	noting.reads = new(Reads)
	return &noting, noting.reads
}

func (s *Snapshot) note(r read) {
	if s.reads == nil {
		return
	}
	r.seen = s.address(r)
	s.reads.mu.Lock()
	defer s.reads.mu.Unlock()
	if !slices.Contains(s.reads.reads, r) {
		s.reads.reads = append(s.reads.reads, r)
	}
}

// HoldIn reports whether another snapshot of the catalog has all of the documents as they were.
func (r *Reads) HoldIn(s *Snapshot) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !slices.ContainsFunc(r.reads, func(one read) bool { return s.address(one) != one.seen })
}
