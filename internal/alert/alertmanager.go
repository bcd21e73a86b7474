package alert

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ogham-db/ogham/metadata"
)

// Alertmanager stores nothing, and so expects to hear of an alert again and again, and for a while after it has ended.
const (
	resendPeriod = time.Minute
	// firingLease is how long it keeps an alert firing without hearing of it, which covers a change of leader.
	firingLease    = 10 * time.Minute
	resolvedResend = 5 * time.Minute
)

// postableAlert is an element of the body of Alertmanager's POST /api/v2/alerts.
type postableAlert struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	EndsAt      time.Time         `json:"endsAt"`
}

// postableAlerts have their incidents' ids among their labels, so that repeating the end of one cannot end the next.
func postableAlerts(notices []Notice, now time.Time) []postableAlert {
	alerts := make([]postableAlert, len(notices))
	for n, notice := range notices {
		i := notice.Incident
		alerts[n] = postableAlert{i.allLabels(), map[string]string{"summary": i.Summary}, i.OpenedAt, i.ClosedAt}
		if i.ClosedAt.IsZero() {
			alerts[n].EndsAt = now.Add(firingLease).UTC()
		}
		if notice.Description != "" {
			alerts[n].Annotations["description"] = notice.Description
		}
	}
	return alerts
}

// alertsEndpoint takes a valid URL of Alertmanager, or of the endpoint itself.
func alertsEndpoint(base string) string {
	const path = "/api/v2/alerts"
	address, _ := url.Parse(base)
	address.Path = strings.TrimSuffix(strings.TrimSuffix(address.Path, "/"), path) + path
	return address.String()
}

// stillFiring lists the open incidents of which a receiver has been told.
func stillFiring(snapshot *metadata.Snapshot, tenant metadata.Tenant, receiver string) (notices []Notice) {
	for _, s := range states.List(snapshot, tenant) {
		var description string
		if d := definitions.Get(snapshot, tenant, s.Name); d != nil {
			description = d.Description
		}
		for _, t := range s.all() {
			if slices.Contains(t.Told, receiver) {
				notices = append(notices, noticeOf(*t.Incident, description))
			}
		}
	}
	return notices
}
