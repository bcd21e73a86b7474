package server

import (
	"fmt"
	"strings"
	"testing"
)

func TestWideBlocksAreReadInPiecesWithEveryRowOnce(t *testing.T) {
	const rows, columns = 4200, 600
	var events, all strings.Builder
	for i := range rows {
		fmt.Fprintf(&events, `{"timestamp":"2024-01-01","id":%d,"k%d":1}`+"\n", i, i%columns)
	}
	for i := range columns {
		fmt.Fprintf(&all, ", k%d", i)
	}
	h := start(t, Config{})
	h.ok("POST /api/v1/tables/t/events", events.String())
	body := fmt.Sprintf(`{"query":"SELECT COUNT(*), SUM(id), SUM(GREATEST(0%s)) FROM t WHERE MOD(id, 2) = 1","resultFormat":"array"}`, all.String())
	for range 2 {
		h.want(fmt.Sprint(h.ok("POST /druid/v2/sql", body, "Content-Type", "application/json").body), "[[2100 4.41e+06 2100]]")
		h = h.restart()
	}
}
