package metadata

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/ingest/stream"
)

var assignments = NewKind[Assignment]("assignment", 0)

// Assignment says which middle managers read one of a table's streams, and so hold its live rows.
type Assignment struct {
	Table  TableID `json:"table"`
	Stream string  `json:"stream"`
	// Groups lists, for each group of partitions, the ids of the servers that read it. The first of them
	// publishes; the others do so only if it falls behind.
	Groups [][]string `json:"groups"`
}

// GroupOf returns the group that a partition belongs to. Partitions that appear later have one too.
func (a *Assignment) GroupOf(partition stream.Partition) int {
	return partition.Number() % len(a.Groups)
}

// Select returns the offsets of one group's partitions.
func (a *Assignment) Select(offsets Offsets, group int) Offsets {
	selected := Offsets{}
	for partition, at := range offsets {
		if a.GroupOf(partition) == group {
			selected[partition] = at
		}
	}
	return selected
}

// Rank returns a server's place among the readers of a partition, or -1.
func (a *Assignment) Rank(server string, partition stream.Partition) int {
	return slices.Index(a.Groups[a.GroupOf(partition)], server)
}

// Includes reports whether a server reads any group.
func (a *Assignment) Includes(server string) bool {
	return slices.ContainsFunc(a.Groups, func(group []string) bool { return slices.Contains(group, server) })
}

// Assignments are kept by table id, which is unique among all tenants.
func assignmentName(table TableID, streamName string) name { return name{Tenant(table), streamName} }

// Assignment returns who reads a stream, or nil.
func (s *Snapshot) Assignment(table TableID, streamName string) *Assignment {
	n := assignmentName(table, streamName)
	return assignments.Get(s, n.tenant, n.text)
}

// Assignments lists the assignments of all tables, in no order.
func (s *Snapshot) Assignments() []*Assignment {
	var all []*Assignment
	for _, assignment := range assignments.All(s) {
		all = append(all, assignment)
	}
	return all
}

// Assign replaces some assignments. One without groups is deleted.
func (c *Catalog) Assign(ctx context.Context, epoch Epoch, changed ...*Assignment) error {
	return c.writeAsLeader(ctx, epoch, func(w *writing) error {
		for _, assignment := range changed {
			n := assignmentName(assignment.Table, assignment.Stream)
			if len(assignment.Groups) == 0 {
				assignment = nil
			}
			assignments.put(w, n.tenant, n.text, assignment)
		}
		return nil
	})
}
