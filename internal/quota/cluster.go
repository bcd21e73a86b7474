package quota

import (
	"context"
	"maps"
	"time"

	"github.com/ogham-db/ogham/metadata"
)

const (
	exchangeInterval = 250 * time.Millisecond
	// reportLife is how long the queries of a server that has fallen silent still count.
	reportLife = 2 * time.Second
)

// Open counts a tenant's queries that have not ended.
type Open struct {
	Queries  int64 `json:"queries,omitempty"`
	Standing int64 `json:"standing,omitempty"`
}

// Report is what a server tells the leader.
type Report struct {
	Server string                              `json:"server"`
	Spent  map[metadata.Tenant]map[Limit]int64 `json:"spent,omitempty"` // since its last report
	Open   map[metadata.Tenant]Open            `json:"open,omitempty"`
}

// Standings is the leader's answer.
type Standings struct {
	Balances map[metadata.Tenant]map[Limit]float64 `json:"balances,omitempty"` // of the rates that are not full
	Open     map[metadata.Tenant]Open              `json:"open,omitempty"`     // on the other servers
}

type heard struct {
	open map[metadata.Tenant]Open
	at   time.Time
}

// exchange tells the leader what has happened here. If none answers, this server holds tenants to their limits alone.
func (s *Service) exchange(ctx context.Context) {
	report := s.report()
	if s.config.Leads() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.adopt(Standings{Open: s.openBeyond(report.Server)})
		return
	}
	briefly, cancel := context.WithTimeout(ctx, reportLife)
	defer cancel()
	standings, _ := s.config.Tell(briefly, report) // empty after a failure
	s.mu.Lock()
	defer s.mu.Unlock()
	s.adopt(standings)
}

func (s *Service) report() Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	report := Report{Server: s.config.Self, Spent: map[metadata.Tenant]map[Limit]int64{}, Open: s.openHere()}
	for name, t := range s.tenants {
		t.follow() // the leader goes by the newest limits
		for limit, r := range t.rates {
			if r.untold > 0 {
				put(report.Spent, name, limit, r.untold)
				r.untold = 0
			}
		}
	}
	return report
}

func put[T any](all map[metadata.Tenant]map[Limit]T, tenant metadata.Tenant, limit Limit, amount T) {
	if all[tenant] == nil {
		all[tenant] = map[Limit]T{}
	}
	all[tenant][limit] = amount
}

func (s *Service) openHere() map[metadata.Tenant]Open {
	open := map[metadata.Tenant]Open{}
	for name, t := range s.tenants {
		if here := (Open{t.open(), t.standing}); here != (Open{}) {
			open[name] = here
		}
	}
	return open
}

// openBeyond adds up what the leader knows of all servers but one.
func (s *Service) openBeyond(server string) map[metadata.Tenant]Open {
	maps.DeleteFunc(s.reports, func(_ string, h heard) bool { return time.Since(h.at) > reportLife })
	sums := map[metadata.Tenant]Open{}
	if server != s.config.Self {
		sums = s.openHere()
	}
	for from, h := range s.reports {
		for name, open := range h.open {
			if from != server {
				sums[name] = Open{sums[name].Queries + open.Queries, sums[name].Standing + open.Standing}
			}
		}
	}
	return sums
}

// Settle takes in another server's report.
func (s *Service) Settle(_ context.Context, report Report) (Standings, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reports[report.Server] = heard{report.Open, time.Now()}
	for name, spent := range report.Spent {
		for limit, amount := range spent {
			s.tenant(name).rates[limit].spend(amount)
		}
	}
	standings := Standings{Balances: map[metadata.Tenant]map[Limit]float64{}, Open: s.openBeyond(report.Server)}
	for name, t := range s.tenants {
		t.follow()
		for limit, r := range t.rates {
			if r.fill() < r.amount {
				put(standings.Balances, name, limit, r.balance)
			}
		}
	}
	return standings, nil
}

// adopt only ever lowers a balance, since a new leader may know less than this server does.
func (s *Service) adopt(standings Standings) {
	for name, balances := range standings.Balances {
		for limit, balance := range balances {
			if r := s.tenant(name).rates[limit]; r != nil {
				r.balance = min(r.fill(), balance-float64(r.untold))
			}
		}
	}
	for name := range standings.Open {
		s.tenant(name)
	}
	for name, t := range s.tenants {
		t.elsewhere = standings.Open[name]
	}
}
