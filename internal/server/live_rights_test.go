package server

import (
	"testing"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/test/livecheck"
)

func TestStandingQueriesFollowRights(t *testing.T) {
	const token = "a token of some length"
	h := start(t, Config{AdminToken: token})
	admin := h.bearing(token)
	push := func(words string) { admin.must("POST /api/v1/tables/t/events", events(words)) }
	grant := func(table, filter string) {
		admin.must("POST /api/v1/roles/some", `{"grants":[{"tables":"`+table+`","read":true,"filter":"`+filter+`"}]}`)
	}
	push("1:a 1:b")
	grant("t", "k = 'a'")
	limited, err := client.New(h.URL(), admin.must("POST /api/v1/keys/k", `{"roles":["some"]}`).at("token").(string))
	h.want(err, nil)
	follow := func(query string) *livecheck.Follower {
		return livecheck.Follow(t, func() *client.Client { return limited }, client.StandingQuery{Query: query}, nil)
	}
	const counting = "SELECT k, COUNT(*) FROM t GROUP BY 1 ORDER BY 1"
	all, counts, rows := h.stand(counting), follow(counting), follow("SELECT k FROM t")
	push("1:a 1:b")
	awaitFresh(all, counts, rows)
	h.want(all.Rows()+counts.Rows()+rows.Rows(), "[[a 2] [b 2]][[a 2]][[a] [a]]")
	listed, err := limited.Select(h.Context(), "SELECT COUNT(*) FROM sys.queries WHERE state = 'STANDING'")
	h.want([]any{listed, err}, []any{[][]string{{"2"}}, nil})

	admin.must("POST /api/v1/roles/other", `{"external":true}`)
	grant("t", "k = 'b'")
	push("1:a 1:b")
	awaitFresh(all, counts, rows)
	h.want(counts.Rows()+rows.Rows(), "[[b 3]][[b] [b] [b]]")
	h.want([]int{all.Count("snapshot"), rows.Count("snapshot"), rows.Count("update")}, []int{1, 2, 1})

	wantEnd := func(f *livecheck.Follower, reason string) {
		h.eventually(func() any { return f.Failure() != nil }, "true")
		h.wantText(f.Failure(), reason)
	}
	grant("u", "")
	wantEnd(rows, "may not read the table [t]")
	grant("t", "__time < CURRENT_TIMESTAMP - INTERVAL '15' MINUTE")
	wantEnd(follow(counting), "the row filter of a role reads the clock")
	grant("t", "")
	rows = follow("SELECT k FROM t")
	admin.must("DELETE /api/v1/keys/k", "")
	wantEnd(rows, "has been removed")
}
