package manageapi

import (
	"net/http"
	"runtime/metrics"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// druidVersion is the release of Druid whose API this follows. Clients choose features by it.
const druidVersion = "37.0.0"

func (a *API) statusRoutes() []api.Route {
	whenReady := func(reply any) func(*api.Request) (any, error) {
		return func(*api.Request) (any, error) { return reply, a.checkReady() }
	}
	leader := func(w http.ResponseWriter, _ *api.Request) error { return writeText(w, "http://"+a.Address) }
	return []api.Route{
		read("GET /status", a.status),
		read("GET /status/health", func(*api.Request) (any, error) { return true, nil }),
		read("GET /status/properties", func(*api.Request) (any, error) {
			return object{"druid.service": "ogham", "druid.host": a.Address}, nil
		}),
		read("GET /status/ready", whenReady(true)),
		read("GET /status/selfDiscovered", whenReady(true)),
		read("GET /status/selfDiscovered/status", whenReady(object{"selfDiscovered": true})),
		read("GET /druid/broker/v1/readiness", whenReady(true)),
		read("GET /druid/broker/v1/loadstatus", whenReady(object{"inventoryInitialized": true})),
		read("GET /druid/historical/v1/readiness", whenReady(true)),
		read("GET /druid/historical/v1/loadstatus", whenReady(object{"cacheInitialized": true})),
		read("GET "+indexerPath+"/isLeader", func(*api.Request) (any, error) { return object{"leader": a.Overlord.Leads()}, nil }),
		read("GET "+indexerPath+"/workers", a.workers),
		{Pattern: "GET " + indexerPath + "/leader", Access: api.Read, Handle: leader},
		{Pattern: "GET " + coordinatorPath + "/leader", Access: api.Read, Handle: leader},
	}
}

func (a *API) checkReady() error {
	if _, err := a.Historicals.All(); err != nil {
		return err
	}
	if _, err := a.Workers.All(); err != nil {
		return err
	}
	if !a.Overlord.Leads() {
		return errs.New(errs.Unavailable, "no overlord leads")
	}
	return nil
}

func (a *API) status(*api.Request) (any, error) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	total, free := samples[0].Value.Uint64()-samples[1].Value.Uint64(), samples[2].Value.Uint64()
	return object{
		"version": druidVersion,
		"product": "Ogham",
		"modules": []any{},
		"memory":  object{"maxMemory": a.MemoryBytes, "totalMemory": total, "freeMemory": free, "usedMemory": total - free, "directMemory": 0},
	}, nil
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
			if task.Worker == worker.Address {
				running = append(running, task.ID)
			}
		}
		return object{
			"worker":           object{"scheme": "http", "host": worker.Address, "capacity": worker.Client.Capacity()},
			"currCapacityUsed": len(running),
			"runningTasks":     running,
		}
	}), err
}
