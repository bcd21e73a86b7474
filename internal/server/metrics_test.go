package server

import (
	"testing"
)

func TestMetricsTellTenantsApart(t *testing.T) {
	h := start(t, Config{})
	operator := h.bearing(h.adminToken)
	for _, tenant := range words("east west") {
		operator.must("POST /api/v1/tenants/"+tenant, "")
		h.operatorIn(tenant).must("POST /api/v1/tables/measured/events", events("1:a"))
	}
	scraped := operator.must("GET /metrics", "").body
	for _, tenant := range words("east west") {
		labels := `table="measured",tenant="` + tenant + `"}`
		for _, series := range words(`stream_lag_seconds{stream="push", live_bytes{stream="push", stream_rows_total{outcome="stored",`) {
			h.wantText(scraped, series+labels)
		}
	}
}
