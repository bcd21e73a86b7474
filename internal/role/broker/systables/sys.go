package systables

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/inventory"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

const (
	yes, no = int64(1), int64(0)
	noPort  = int64(-1)
)

func init() {
	define := func(name string, schema types.Schema, fill func(*Source, context.Context, addRow) error) {
		definitions = append(definitions, definition{plan.SystemSchema, name, schema, fill})
	}
	define("queries", columns("id engine state info"), (*Source).listQueries)
	define("rejects", metadata.RejectsSchema, nil)
	define("segments", columns(`segment_id datasource start end #size version #partition_num #num_replicas #num_rows #is_active
		#is_published #is_available #is_realtime #is_overshadowed shard_spec dimensions metrics projections last_compaction_state
		#replication_factor`), (*Source).listSegments)
	define("server_properties", columns("server service_name node_roles property value"), (*Source).listProperties)
	define("server_segments", columns("server segment_id"), (*Source).listServerSegments)
	define("servers", columns(`server host #plaintext_port #tls_port server_type tier #curr_size #max_size #storage_size #is_leader
		start_time version build_revision labels #available_processors #total_memory cell`), (*Source).listServers)
	define("supervisors", columns("supervisor_id datasource state detailed_state #healthy type source #suspended spec"), (*Source).listSupervisors)
	define("tasks", columns(`task_id group_id type datasource created_time queue_insertion_time status runner_status #duration
		location host #plaintext_port #tls_port error_msg`), (*Source).listTasks)
}

func jsonText(value any) string {
	text, _ := json.Marshal(value) // only text, in lists and maps, is passed
	return string(text)
}

// Divide splits columns other than the time into dimensions and the metrics that the segments were ingested with.
func Divide(schema types.Schema, segments ...*metadata.Segment) (dimensions, metrics []string) {
	isMetric, seen := map[string]bool{}, map[string]bool{}
	for _, stored := range segments {
		if stored.Ingestion == nil {
			continue
		}
		for _, metric := range stored.Ingestion.Metrics {
			var named struct{ Name string }
			if !seen[string(metric)] && json.Unmarshal(metric, &named) == nil {
				isMetric[named.Name], seen[string(metric)] = true, true
			}
		}
	}
	dimensions, metrics = []string{}, []string{}
	for _, field := range schema {
		if isMetric[field.Name] {
			metrics = append(metrics, field.Name)
		} else if field.Name != types.TimeColumn {
			dimensions = append(dimensions, field.Name)
		}
	}
	return dimensions, metrics
}

// listSegments shows every published segment as available, since any historical can serve any of them.
func (s *Source) listSegments(_ context.Context, add addRow) error {
	tables, err := s.Tables()
	for _, table := range tables {
		if !s.Caller.CanRead(table.Name) {
			continue
		}
		wanted := s.Replicas(s.Commit, s.Commit.Table(s.Tenant, table.Name))
		list := func(stored *metadata.Segment, published bool) {
			dimensions, metrics := Divide(stored.Summary.Schema, stored)
			replicas, replication := yes, int64(-1)
			if published {
				replicas, replication = int64(len(s.Inventory.Warm(stored.ID))), wanted(stored)
			}
			add(stored.DruidID(table.Name), table.Name, chrono.FormatISO(stored.Chunk.Start), chrono.FormatISO(stored.Chunk.End),
				stored.SizeBytes, stored.Version(), int64(stored.Number), replicas, stored.Rows, yes,
				types.FromBool(published), yes, types.FromBool(!published), no,
				fmt.Sprintf(`{"type":"numbered","partitionNum":%d,"partitions":0}`, stored.Number),
				jsonText(dimensions), jsonText(metrics), nil, nil, replication)
		}
		for _, stored := range table.Segments {
			list(stored, true)
		}
		for _, live := range table.Live {
			list(live, false)
		}
	}
	return err
}

func (s *Source) listServerSegments(_ context.Context, add addRow) error {
	for _, table := range s.Commit.Tables(s.Tenant) {
		if !s.Caller.CanRead(table.Name) {
			continue
		}
		for _, stored := range table.Segments {
			for _, server := range s.Inventory.Warm(stored.ID) {
				add(server.Address, stored.DruidID(table.Name))
			}
		}
	}
	return nil
}

// eachServer visits the members of every role, for a caller who may see them. Leads is null for a role that has no leader.
func (s *Source) eachServer(ctx context.Context, visit func(server discovery.Server, kind string, leads any)) {
	if !s.Caller.Holds(access.Monitor) {
		return
	}
	for _, role := range []discovery.Role{discovery.Coordinator, discovery.Overlord, discovery.Broker, discovery.Historical, discovery.MiddleManager} {
		for view := range s.Discovery.Watch(ctx, role) {
			for _, server := range view.Members {
				var leads any
				if role == discovery.Coordinator || role == discovery.Overlord {
					leads = types.FromBool(view.Leader != nil && view.Leader.ID == server.ID)
				}
				visit(server, strings.Replace(string(role), "Manager", "_manager", 1), leads)
			}
			break
		}
	}
}

func hostAndPort(address string) (host any, port int64) {
	parsed, err := netip.ParseAddrPort(address)
	if err != nil {
		return orNull(address), noPort
	}
	return parsed.Addr().String(), int64(parsed.Port())
}

func (s *Source) listServers(ctx context.Context, add addRow) error {
	sizes := map[discovery.Server]int64{}
	s.Inventory.Each(func(server *inventory.Inventory) { sizes[server.Server] = server.WarmBytes })
	s.eachServer(ctx, func(server discovery.Server, kind string, leads any) {
		host, port := hostAndPort(server.Address)
		tier := server.Tier
		if server.Role == discovery.Historical {
			tier = server.TierName()
		}
		var cell any
		if slices.Contains(discovery.CellRoles, server.Role) {
			cell = server.Cell.String()
		}
		tlsPort := noPort
		if server.TLS {
			port, tlsPort = noPort, port
		}
		// A maximum size of zero means that none is set.
		add(server.Address, host, port, tlsPort, kind, orNull(tier), sizes[server], server.CacheBytes, server.CacheBytes, leads,
			chrono.FormatISO(server.StartedMillis), server.Release, orNull(server.Revision), nil, int64(server.Processors), server.MemoryBytes, cell)
	})
	return nil
}

func (s *Source) listProperties(ctx context.Context, add addRow) error {
	roles := map[string][]string{}
	s.eachServer(ctx, func(server discovery.Server, _ string, _ any) {
		roles[server.Address] = append(roles[server.Address], string(server.Role))
	})
	for _, address := range slices.Sorted(maps.Keys(roles)) {
		list := "[" + strings.Join(roles[address], ", ") + "]"
		add(address, "ogham", list, "druid.host", address)
		add(address, "ogham", list, "druid.service", "ogham")
	}
	return nil
}

func (s *Source) listTasks(ctx context.Context, add addRow) error {
	tasks, err := s.Catalog.Tasks(ctx, metadata.TaskFilter{Tenant: s.Tenant})
	for _, task := range tasks {
		if !work.IsListedFor(s.Caller, task) {
			continue
		}
		host, port := hostAndPort(task.Worker)
		created := chrono.FormatISO(task.CreatedMillis)
		add(task.ID, task.ID, task.Type, task.Table, created, created, string(task.Status()), task.RunnerStatus(), max(task.DurationMillis(), 0),
			orNull(task.Worker), host, port, noPort, orNull(task.Failure))
	}
	return err
}

func (s *Source) listSupervisors(ctx context.Context, add addRow) error {
	for _, supervisor := range s.Commit.Supervisors(s.Tenant) {
		if !s.Caller.CanRead(supervisor.Table) {
			continue
		}
		status := s.StreamStatus(ctx, supervisor)
		state, detailed := status.State(supervisor)
		add(supervisor.ID, supervisor.Table, state, detailed, types.FromBool(len(status.Problems) == 0), supervisor.Type, supervisor.Source,
			types.FromBool(supervisor.Suspended), string(supervisor.PublicSpec()))
	}
	return nil
}

func (s *Source) listQueries(_ context.Context, add addRow) error {
	for _, q := range s.Queries() {
		state := "RUNNING"
		if q.Waiting {
			state = "ACCEPTED"
		} else if q.Standing {
			state = "STANDING"
		}
		add(q.ID, "native", state, jsonText(map[string]any{
			"sqlQueryId": q.ID, "sql": orNull(q.SQL), "identity": q.Identity, "state": state, "startTime": chrono.FormatISO(q.Started.UnixMilli()),
		}))
	}
	return nil
}
