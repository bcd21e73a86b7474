package overlord

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ogham-db/ogham/metadata"
)

// pushReplicas keeps a table's pushed rows queryable while one server is lost.
const pushReplicas = 2

type streamKey struct {
	table  metadata.TableID
	stream string
}

func (k streamKey) compare(other streamKey) int {
	return cmp.Or(cmp.Compare(k.table, other.table), cmp.Compare(k.stream, other.stream))
}

// demand is how a stream is to be read.
type demand struct{ groups, replicas int }

// readers lists, for each group of a stream's partitions, the servers that read it, best first.
type readers = [][]string

// demandsOf lists the streams that should be read now.
func demandsOf(snapshot *metadata.Snapshot) map[streamKey]demand {
	demands := map[streamKey]demand{}
	for table := range snapshot.AllTables() {
		if _, pushed := table.Streams[metadata.PushStream]; pushed {
			demands[streamKey{table.ID, metadata.PushStream}] = demand{1, pushReplicas}
		}
	}
	for s := range snapshot.AllSupervisors() {
		if table := snapshot.Table(s.Tenant, s.Table); !s.Suspended && table != nil {
			demands[streamKey{table.ID, s.Stream()}] = demand{max(min(taskCountOf(snapshot, s), len(table.Streams[s.Stream()])), 1), max(s.Replicas, 1)}
		}
	}
	return demands
}

// byCell divides demands among the cells of their tenants.
func byCell(snapshot *metadata.Snapshot, demands map[streamKey]demand) map[metadata.Cell]map[streamKey]demand {
	cells := map[metadata.Cell]map[streamKey]demand{}
	for key, wanted := range demands {
		cell := snapshot.CellOf(snapshot.TableByID(key.table).Tenant)
		if cells[cell] == nil {
			cells[cell] = map[streamKey]demand{}
		}
		cells[cell][key] = wanted
	}
	return cells
}

// plan assigns streams to at least one running server, and changes none of its arguments. Readers stay where
// they are, since a move means reading rows again, unless their server is gone or has two more than another.
func plan(demands map[streamKey]demand, current map[streamKey]readers, servers []string) map[streamKey]readers {
	p := planner{servers: servers, reads: map[string]int{}, leads: map[string]int{}}
	keys := slices.SortedFunc(maps.Keys(demands), streamKey.compare)
	planned := make(map[streamKey]readers, len(keys))
	for _, key := range keys {
		planned[key] = make(readers, demands[key].groups)
		for number, group := range current[key][:min(len(current[key]), demands[key].groups)] {
			for _, server := range group {
				if slices.Contains(servers, server) && len(planned[key][number]) < demands[key].replicas {
					planned[key][number] = p.add(planned[key][number], server)
				}
			}
		}
	}
	for _, key := range keys {
		for number, group := range planned[key] {
			for len(group) < min(demands[key].replicas, len(servers)) {
				group = p.add(group, p.idlest(group))
			}
			planned[key][number] = group
		}
	}
	for _, key := range keys {
		for number, group := range planned[key] {
			planned[key][number] = p.relieve(group)
		}
	}
	return planned
}

// planner counts the groups that each server reads, and those that it is the first of.
type planner struct {
	servers      []string
	reads, leads map[string]int
}

func (p *planner) add(group []string, server string) []string {
	if p.reads[server]++; len(group) == 0 {
		p.leads[server]++
	}
	return append(group, server)
}

// idlest returns the best server to join a group, or "" if all have.
func (p *planner) idlest(group []string) (best string) {
	for _, server := range p.servers {
		if !slices.Contains(group, server) && (best == "" || cmp.Or(p.reads[server]-p.reads[best], p.leads[server]-p.leads[best]) < 0) {
			best = server
		}
	}
	return best
}

// relieve replaces at most one of a group's readers, the last that is worth it, so that the others go on serving.
func (p *planner) relieve(group []string) []string {
	idlest := p.idlest(group)
	for at, server := range slices.Backward(group) {
		if idlest == "" || p.reads[server]-p.reads[idlest] < 2 {
			continue
		}
		p.reads[server]--
		p.reads[idlest]++
		p.leads[group[0]]--
		group = append(slices.Delete(group, at, at+1), idlest)
		p.leads[group[0]]++
		break
	}
	return group
}

// strands reports whether a change takes some partition from all the running servers that have its live rows.
func strands(before, after readers, servers []string) bool {
	for number, group := range before {
		running := slices.DeleteFunc(slices.Clone(group), func(server string) bool { return !slices.Contains(servers, server) })
		if len(running) > 0 && (len(after) != len(before) || !slices.ContainsFunc(after[number], func(server string) bool { return slices.Contains(running, server) })) {
			return true
		}
	}
	return false
}
