package avatica

import (
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
)

func TestConnectionsAreBoundedAndExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := &New(nil).connections
		defer all.closeAll()
		for i := range maxTenantConnections + 1 {
			if err := all.add(connectionKey{id: strconv.Itoa(i)}, nil, "a", ""); (errs.KindOf(err) == errs.Overloaded) != (i == maxTenantConnections) {
				t.Fatalf("connection %d: %v", i, err)
			}
		}
		if err := all.add(connectionKey{id: "other"}, nil, "b", ""); err != nil {
			t.Fatalf("another tenant: %v", err)
		}
		for range 2 {
			time.Sleep(connectionIdleTime * 2 / 3)
			if _, err := all.use(connectionKey{id: "0"}); err != nil {
				t.Fatal(err)
			}
		}
		for _, key := range []connectionKey{{id: "1"}, {owner: access.Owner{Name: "another"}, id: "0"}} {
			if _, err := all.use(key); !errors.Is(err, errNoConnection) {
				t.Errorf("%v: %v", key, err)
			}
		}
	})
}

func TestUnreadResultIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rows, ctx := newCursor()
		for range minFrameRows + 1 {
			rows.pending = append(rows.pending, "[1]\n"...)
		}
		if first, err := rows.read(0, 0); err != nil || first.Done {
			t.Fatal(first.Done, err)
		}
		time.Sleep(cursorIdleTime + time.Second)
		if ctx.Err() == nil {
			t.Error("the query still runs")
		}
	})
}
