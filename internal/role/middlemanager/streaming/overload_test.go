package streaming

import (
	"context"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

func TestPushesAreRefusedWhileSealingLags(t *testing.T) {
	c, resume := newCluster(t, 1), make(chan struct{})
	s := c.start("a", func(m *Manager) {
		m.config.PublishBytes = 1
		m.site.Prefetch = func(context.Context, []metadata.File) error { <-resume; return nil }
	})
	push := func() error {
		_, err := s.Push(t.Context(), work.Push{Tenant: metadata.DefaultTenant, Table: "t", Events: []byte(`{"k":"a"}`)})
		return err
	}
	first, second, third := push(), push(), push() // one is being published, and one fills the next stretch
	close(resume)
	c.want([]any{first, second, errs.KindOf(third) == errs.Overloaded, push()}, "[<nil> <nil> true <nil>]")
	c.eventually(c.counts(s), "3 rows, 0 rejects")
}
