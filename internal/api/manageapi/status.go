package manageapi

import (
	"fmt"
	"net/http"
	"runtime/metrics"
	"slices"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/metadata"
)

// druidVersion is the release of Druid whose API this follows. Clients choose features by it.
const druidVersion = "37.0.0"

func (a *API) statusRoutes() []api.Route {
	// Probes carry no credentials, and learn nothing but whether the server is up.
	probe := func(pattern string, reply any) api.Route {
		return api.Route{Pattern: pattern, Access: access.Anyone, On: api.Here, Handle: api.JSON(func(*api.Request) (any, error) { return reply, nil })}
	}
	return append(slices.Concat(a.leaderRoutes(indexerPath, discovery.Overlord), a.leaderRoutes(coordinatorPath, discovery.Coordinator)),
		api.Route{Pattern: "GET /status", Access: access.SignedIn, Handle: api.JSON(a.status)},
		read("GET /status/properties", func(*api.Request) (any, error) {
			return object{"druid.service": "ogham", "druid.host": a.Address, "ogham.roles": fmt.Sprint(a.Roles)}, nil
		}),
		// A server takes requests only between joining its cluster and beginning to stop, so any answer means ready.
		probe("GET /status/health", true),
		probe("GET /status/ready", true),
		probe("GET /status/selfDiscovered", true),
		probe("GET /status/selfDiscovered/status", object{"selfDiscovered": true}),
		probe("GET /druid/broker/v1/readiness", true),
		probe("GET /druid/broker/v1/loadstatus", object{"inventoryInitialized": true}),
		probe("GET /druid/historical/v1/readiness", true),
		probe("GET /druid/historical/v1/loadstatus", object{"cacheInitialized": true}),
		api.Route{Pattern: "GET " + indexerPath + "/workers", Access: access.Monitor, Handle: api.JSON(a.workers)},
	)
}

// leaderRoutes answer for this server if it has the role, and otherwise for the leader, as Druid's router does.
func (a *API) leaderRoutes(path string, role discovery.Role) []api.Route {
	answering := role
	if slices.Contains(a.Roles, role) {
		answering = api.Here
	}
	return []api.Route{
		{Pattern: "GET " + path + "/leader", Access: access.SignedIn, On: api.Here, Handle: func(w http.ResponseWriter, _ *api.Request) error {
			leader, err := a.Leader(role)
			if err != nil {
				return err
			}
			return writeText(w, leader.Scheme()+"://"+leader.Address)
		}},
		{Pattern: "GET " + path + "/isLeader", Access: access.SignedIn, On: answering, Handle: func(w http.ResponseWriter, _ *api.Request) error {
			if leader, err := a.Leader(role); err != nil || leader.Address != a.Address {
				return api.WriteJSON(w, http.StatusNotFound, object{"leader": false})
			}
			return api.WriteJSON(w, http.StatusOK, object{"leader": true})
		}},
	}
}

func (a *API) status(r *api.Request) (any, error) {
	status := object{"version": druidVersion, "product": "Ogham", "modules": []any{}}
	if !r.Principal.Holds(access.Monitor) {
		return status, nil
	}
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	total, free := samples[0].Value.Uint64()-samples[1].Value.Uint64(), samples[2].Value.Uint64()
	status["memory"] = object{"maxMemory": a.MemoryBytes, "totalMemory": total, "freeMemory": free, "usedMemory": total - free, "directMemory": 0}
	return status, nil
}

func (a *API) workers(r *api.Request) (any, error) {
	workers, err := a.Workers.All()
	if err != nil {
		return nil, err
	}
	tasks, err := a.Catalog.Tasks(r.Context(), metadata.TaskFilter{Tenant: r.Principal.Tenant, State: metadata.TaskRunning})
	return mapped(workers, func(worker peers.Peer[work.Worker]) object {
		running := []string{}
		for _, task := range tasks {
			if task.Worker == worker.Address && work.IsListedFor(r.Principal, task) {
				running = append(running, task.ID)
			}
		}
		return object{
			"worker":           object{"scheme": worker.Scheme(), "host": worker.Address, "capacity": worker.Client.Capacity()},
			"currCapacityUsed": len(running),
			"runningTasks":     running,
		}
	}), err
}
