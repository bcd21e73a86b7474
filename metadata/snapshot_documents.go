package metadata

import "reflect"

// SameDocuments reports whether no document of any kind was written between two of a catalog's snapshots.
func (s *Snapshot) SameDocuments(other *Snapshot) bool {
	return reflect.ValueOf(s.documents).UnsafePointer() == reflect.ValueOf(other.documents).UnsafePointer()
}
