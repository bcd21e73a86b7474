package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

func init() {
	featureChecks = append(featureChecks, func(open described) {
		h := start(open.T, Config{AdminToken: operatorToken})
		d := described{h, open.routes, open.succeeded, "Bearer " + operatorToken}
		const asJSON, placement = "application/json", " /api/v1/tenants/{name}/cell"
		d.check(404, "POST"+placement, asJSON, `{"cell": "default"}`)
		d.check(200, "POST /api/v1/tenants/{name}", asJSON, "")
		d.check(200, "POST"+placement, asJSON, `{"cell": "default"}`)
		d.check(400, "POST"+placement, asJSON, `{"cell": "east"}`)
		d.check(400, "POST"+placement, asJSON, `{}`)
		d.check(200, "GET"+placement, "", "")
		d.check(200, "GET /api/v1/cells", "", "")
	})
}

func TestOneProcessServesAClustersCatalog(t *testing.T) {
	h := start(t, Config{})
	h.ok(push, events("1:a"))
	h.want(h.catalog.PlaceTenant(t.Context(), metadata.DefaultTenant, "east"), nil)
	h = h.restart()
	h.wantText(h.ok("POST /druid/v2/sql", `{"query": "SELECT k FROM t"}`).body, "[map[k:a]]")
	h.wantText(h.ok("GET /metrics", "").body, `ogham_wanted_replicas{cell="default",role="broker",tier=""} 1`)
	h.wantText((&Config{Cell: "east"}).resolve(), "--cell")
}

func TestScalingKeepsEveryRowOnce(t *testing.T) {
	h := start(t, Config{})
	topic := h.startKafka()
	scaler := func(settings string) string {
		return supervisor(topic.address, "", `,"autoScalerConfig":{"enableTaskAutoScaler":true,"scaleActionStartDelayMillis":0,"scaleActionPeriodMillis":0,
			"lagCollectionIntervalMillis":100,"lagCollectionRangeMillis":200,"minTriggerScaleActionFrequencyMillis":0,`+settings+`}`)
	}
	for settings, want := range map[string]string{
		`"autoScalerStrategy":"costBased"`:                       "[costBased] is not supported",
		`"taskCountMax":2`:                                       "taskCountMin",
		`"taskCountMin":1,"taskCountMax":2,"taskCountStart":3`:   "taskCountStart",
		`"taskCountMin":1,"taskCountMax":2,"lagAggregate":"P99"`: "[P99]",
	} {
		h.wantText(h.call("POST "+supervisorPath, scaler(settings)).at("errorMessage"), want)
	}
	var sent []string
	awaitGroups := func(want string) {
		h.Helper()
		h.eventually(func() any {
			sent = append(sent, fmt.Sprintf("%06d", len(sent)))
			topic.produce(stream.Partition(fmt.Sprint(len(sent)%2)), events("1:"+sent[len(sent)-1]))
			return len(h.catalog.Snapshot().Assignments()[0].Groups)
		}, want)
		h.awaitValues(strings.Join(sent, " "))
	}
	h.ok("POST "+supervisorPath, scaler(`"taskCountMin":1,"taskCountMax":8,"scaleOutThreshold":0`)) // any lag is too much
	awaitGroups("2")
	h = h.restart()
	h.want(len(h.catalog.Snapshot().Assignments()[0].Groups), 2)
	h.ok("POST "+supervisorPath, scaler(`"taskCountMin":1,"taskCountMax":8`))
	awaitGroups("1")
}
