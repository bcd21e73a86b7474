// Package quota holds tenants to their limits, shares a process among them, and records what they use.
//
// Every decision is made in the process, with no message. In a cluster, each server tells the leader a few times a
// second what its tenants have spent, and hears how they stand in all. A rate may be overdrawn, and is then refused
// until the debt is made good, so over time it holds exactly however late the news comes.
//
// A nil Service, and the nil Tenant that it gives, limit nothing.
package quota

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/metadata"
)

// DefaultMaxQueries is how many queries a process runs at once unless it is told otherwise.
const DefaultMaxQueries = 128

// Config holds a service's settings and dependencies.
type Config struct {
	Self       string // this process's address
	MaxQueries int
	Catalog    *metadata.Catalog
	Budget     *memory.Budget
	// Leads reports whether this process keeps the cluster's accounts. If not, Tell calls Settle on the one that does.
	Leads func() bool
	Tell  func(context.Context, Report) (Standings, error)
	Log   *slog.Logger
}

// Service is the tenants of one process. It is safe for concurrent use.
type Service struct {
	config Config
	cores  *fair.Scheduler

	flushing sync.RWMutex // held while usage is neither here nor in the catalog

	mu      sync.Mutex
	tenants map[metadata.Tenant]*Tenant // those that have done anything here
	shared  bool
	admission
	usage   metadata.Usage // not yet in the catalog
	reports map[string]heard
}

// New returns a service, which works at once and must be run.
func New(config Config) *Service {
	if config.MaxQueries == 0 {
		config.MaxQueries = DefaultMaxQueries
	}
	return &Service{
		config: config, cores: fair.NewScheduler(),
		tenants: map[metadata.Tenant]*Tenant{}, usage: metadata.Usage{}, reports: map[string]heard{},
	}
}

// Tenant is one tenant's account in a process.
type Tenant struct {
	service *Service
	name    metadata.Tenant
	cores   *fair.Account
	// The second is a part of the first.
	memory, queryMemory *memory.Budget

	// The service's mu guards the rest.
	asOf        metadata.Sequence
	limits      Limits
	storedBytes int64 // only if there is a limit
	rates       map[Limit]*rate
	queue       []*ticket // by priority
	lanes       map[string]int64
	running     int64
	standing    int64
	elsewhere   Open
}

// For returns a tenant's account.
func (s *Service) For(name metadata.Tenant) *Tenant {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tenant(name)
}

// tenant is For for a caller that holds mu.
func (s *Service) tenant(name metadata.Tenant) *Tenant {
	t := s.tenants[name]
	if t == nil {
		t = &Tenant{service: s, name: name, cores: s.cores.NewAccount(), rates: map[Limit]*rate{}, lanes: map[string]int64{}}
		t.memory = s.config.Budget.Part(func(shortage string) error {
			return errs.New(errs.ResourceLimit, "%s; the rest is left for other tenants", shortage)
		})
		t.queryMemory = t.memory.Part(func(shortage string) error {
			defer t.lock()()
			return t.refuse(errs.ResourceLimit, QueryMemoryBytes, shortage)
		})
		s.tenants[name] = t
	}
	t.follow()
	return t
}

// lock takes the service's mu, and brings the limits up to date.
func (t *Tenant) lock() (unlock func()) {
	t.service.mu.Lock()
	t.follow()
	return t.service.mu.Unlock
}

func (t *Tenant) follow() {
	s := t.service
	snapshot := s.config.Catalog.Snapshot()
	if t.limits != nil && t.asOf == snapshot.Sequence {
		return
	}
	if shared := snapshot.IsShared(); shared != s.shared {
		s.shared = shared
		s.cores.SetShared(shared)
	}
	t.asOf, t.limits = snapshot.Sequence, Effective(snapshot, t.name)
	t.cores.SetWeight(t.limits[Weight])
	t.memory.Limit(math.MaxInt64, s.shared)
	t.queryMemory.Limit(t.limit(QueryMemoryBytes), false)
	t.followRates()
	if _, limited := t.limits[StoredBytes]; limited {
		t.storedBytes = Stored(snapshot, t.name)
	}
}

// limit returns the greatest number if there is none.
func (t *Tenant) limit(name Limit) int64 {
	if amount, limited := t.limits[name]; limited {
		return amount
	}
	return math.MaxInt64
}

// refuse counts a refusal, and words it.
func (t *Tenant) refuse(kind errs.Kind, limit Limit, what string) error {
	t.note(refusals[limit], 1)
	return errs.New(kind, "%s: %s", what, t.describe(limit))
}

func (t *Tenant) describe(limit Limit) string {
	return fmt.Sprintf("the tenant [%s] has a limit [%s] of %d", t.name, limit, t.limits[limit])
}

// HasCompany reports whether the tenant must leave room for others.
func (t *Tenant) HasCompany() bool {
	if t == nil {
		return false
	}
	defer t.lock()()
	return t.service.shared
}

// Memory returns the tenant's part of the process's budget.
func (t *Tenant) Memory() *memory.Budget {
	if t == nil {
		return nil
	}
	return t.memory
}

// Working returns a context whose work takes the tenant's turns at the cores, until end is called.
func (t *Tenant) Working(ctx context.Context) (_ context.Context, end func()) {
	if t == nil {
		return ctx, func() {}
	}
	ctx, job := t.cores.BeginWork(ctx)
	return ctx, job.End
}

// Run keeps up with the cluster and records usage, until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	var recording sync.WaitGroup
	defer recording.Wait()
	recording.Go(func() { s.keepRecording(ctx) })
	for ctx.Err() == nil {
		snapshot := s.config.Catalog.Snapshot()
		var again <-chan time.Time
		if s.config.Tell != nil && (snapshot.IsShared() || len(Given(snapshot, metadata.DefaultTenant)) > 0) {
			s.exchange(ctx)
			again = time.After(exchangeInterval)
		}
		s.mu.Lock()
		s.admitWaiting() // under any new limits
		s.mu.Unlock()
		replaced := snapshot.Replaced()
		if again != nil {
			replaced = nil
		}
		select {
		case <-again:
		case <-replaced:
		case <-ctx.Done():
		}
	}
	return nil
}
