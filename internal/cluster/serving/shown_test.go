package serving

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

func TestQueriesAskForWhatWasShown(t *testing.T) {
	at := func(offset stream.Offset) metadata.Offsets { return metadata.Offsets{"0": {Offset: offset}} }
	for name, c := range map[string]struct {
		table      metadata.Table
		from, want stream.Offset
		later      time.Duration
	}{
		"nothing has changed":          {metadata.Table{Changed: 5}, 10, 30, 0},
		"an older snapshot":            {metadata.Table{Changed: 3}, 5, 30, 0},
		"some of it is published":      {metadata.Table{Changed: 6}, 20, 30, 0},
		"and a batch was loaded":       {metadata.Table{Changed: 7, Loaded: 7}, 20, 30, 0},
		"all of it is published":       {metadata.Table{Changed: 6}, 30, 0, 0},
		"the reader stepped back":      {metadata.Table{Changed: 6}, 5, 0, 0},
		"the offsets were reset":       {metadata.Table{Changed: 6, Loaded: 6}, 10, 0, 0},
		"the records may have expired": {metadata.Table{Changed: 5}, 10, 0, shownLife},
	} {
		synctest.Test(t, func(t *testing.T) {
			var shown Shown
			for _, to := range []stream.Offset{30, 25} { // the second query began first
				shown.Note(&metadata.Table{Changed: 5}, Cut{Stream: "s", Sequence: 5, From: at(10), To: at(to)})
			}
			time.Sleep(c.later)
			cut := shown.Require(&c.table, Cut{Stream: metadata.PushStream, With: []Cut{{Stream: "s", From: at(c.from)}}})
			if got := cut.With[0].AtLeast["0"].Offset; got != c.want {
				t.Errorf("%s: asks for %d, want %d", name, got, c.want)
			}
		})
	}
}
