package streaming

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/ogham-db/ogham/metadata"
)

func TestRejectsOutliveAPurgeThatTakesTheirUncommittedFiles(t *testing.T) {
	const rejects = 20 // enough to go to a file before they are published
	c := newCluster(t, 1)
	purge := sync.OnceValue(func() metadata.Purged {
		var stored []string
		for object := range c.store.List(t.Context(), c.table().Folder()) {
			stored = append(stored, object.Key)
		}
		return must(c.catalog.Purge(t.Context(), c.id, stored, false))
	})
	c.supervise("", "", "")
	c.assign(on("a"))
	c.produce(0, "row")
	for i := range rejects {
		c.produce(0, "!"+strings.Repeat(string(rune('a'+i)), 1<<20))
	}
	s := c.start("a", func(m *Manager) {
		m.site.Prefetch = func(context.Context, []metadata.File) error { purge(); return nil }
	})
	c.eventually(c.counts(s), "1 rows, 20 rejects")
	c.want(len(purge().Keys) > 1, "true")
}
