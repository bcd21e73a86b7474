// Package autoscale decides how many tasks read a stream, and how many servers each role of a cell should have.
//
// Both decisions are pure functions from a state and a measurement to the next state, so a day of them can be
// simulated in a moment. Ogham starts and stops no server: it publishes the count for an outside autoscaler.
package autoscale

import (
	"math"
	"slices"
	"time"
)

// Period is how often servers are measured.
const Period = 15 * time.Second

// How full a server should be. The rest is for bursts, and for the time that a new one takes to start.
const (
	processorTarget = 0.6
	queriesTarget   = 0.5
	cacheTarget     = 0.7
)

const (
	// A rise counts once it has lasted for about smoothing, and a fall once it has lasted for all of holding.
	smoothing = int(2 * time.Minute / Period)
	holding   = int(30 * time.Minute / Period)
	// margin lies on both sides of the count, so that a need which hovers changes nothing.
	margin = 1.1
)

// Load is what one server has been doing. The fractions are of what it can do.
type Load struct {
	Processor, Queries, Cache float64
	// Behind says that its streams' lag grows, and that another server could take some of them.
	Behind bool
	// Unknown says that it is new or did not answer.
	Unknown bool
}

// Need is how many servers the load calls for, and the resource that calls for the most.
type Need struct {
	Servers float64
	Cause   string
}

// NeedOf adds up the loads of a role's servers, and tasks that fill some servers' slots. A sum does not depend on
// how many servers share the work, so those that are still starting are not asked for twice.
func NeedOf(loads []Load, tasks float64) Need {
	needs := [...]Need{{Cause: "processor"}, {Cause: "queries"}, {Cause: "cache"}, {Cause: "lag"}, {tasks, "tasks"}}
	for _, load := range loads {
		shares := [...]float64{load.Processor / processorTarget, load.Queries / queriesTarget, load.Cache / cacheTarget, load.Processor / processorTarget}
		if load.Behind {
			shares[len(shares)-1] = 2
		}
		for i, share := range shares {
			if load.Unknown {
				share = 1
			}
			needs[i].Servers += share
		}
	}
	most := needs[0]
	for _, need := range needs {
		if need.Servers > most.Servers {
			most = need
		}
	}
	return most
}

// Replicas is the decision for one role of one cell. The zero value is before the first measurement.
type Replicas struct {
	Wanted int
	Need   Need // smoothed

	needs, smoothed []float64 // the latest, oldest first
}

// Next returns the decision after one more Period. The first begins from the servers that run, so that a new
// leader changes nothing until it has seen enough. Without servers nothing is measured, and the decision stands.
func (r Replicas) Next(need Need, running int) Replicas {
	if r.Wanted == 0 {
		r.Wanted = max(running, 1)
	}
	if running == 0 {
		return r
	}
	r.needs, r.Need = latest(r.needs, need.Servers, smoothing), Need{Cause: need.Cause}
	for _, servers := range r.needs {
		r.Need.Servers += servers / float64(len(r.needs))
	}
	r.smoothed = latest(r.smoothed, r.Need.Servers, holding)
	switch {
	case len(r.needs) == smoothing && r.Need.Servers > float64(r.Wanted)*margin:
		r.Wanted = int(math.Ceil(r.Need.Servers))
	case len(r.smoothed) == holding:
		r.Wanted = min(r.Wanted, max(int(math.Ceil(slices.Max(r.smoothed)*margin)), 1))
	}
	return r
}

// latest returns a new list of at most count items, which ends with next.
func latest[T any](items []T, next T, count int) []T {
	return slices.Concat(items[max(len(items)-count+1, 0):], []T{next})
}
