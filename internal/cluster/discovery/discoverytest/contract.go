// Package discoverytest holds the tests that every discovery.Discovery must pass.
package discoverytest

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
)

const patience = 30 * time.Second

// Run checks the contract. For each test, newCluster returns two handles on one empty cluster,
// as two servers would have.
func Run(t *testing.T, newCluster func(*testing.T) (one, other discovery.Discovery)) {
	for name, test := range map[string]func(context.Context, *testing.T, discovery.Discovery, discovery.Discovery){
		"Membership": testMembership,
		"Leadership": testLeadership,
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			one, other := newCluster(t)
			test(ctx, t, one, other)
		})
	}
}

// watch returns a function that waits until a running watch of role yields the given view.
func watch(ctx context.Context, t *testing.T, cluster discovery.Discovery, role discovery.Role) func(discovery.View) {
	views := make(chan discovery.View)
	go func() {
		defer close(views)
		for view := range cluster.Watch(ctx, role) {
			select {
			case views <- view:
			case <-ctx.Done():
			}
		}
	}()
	return func(want discovery.View) {
		t.Helper()
		var got discovery.View
		for got = range views {
			if slices.Equal(got.Members, want.Members) && reflect.DeepEqual(got.Leader, want.Leader) {
				return
			}
		}
		t.Fatalf("the view stayed %+v, want %+v", got, want)
	}
}

func testMembership(ctx context.Context, t *testing.T, one, other discovery.Discovery) {
	announce := func(ctx context.Context, cluster discovery.Discovery, server discovery.Server) {
		t.Helper()
		if err := cluster.Announce(ctx, server); err != nil {
			t.Fatal(err)
		}
	}
	a := discovery.Server{ID: "a", Role: discovery.Historical, Address: "a.example:8083", Tier: "hot"}
	b := discovery.Server{ID: "b", Role: discovery.Historical, Address: "b.example:8083"}
	await := watch(ctx, t, other, discovery.Historical)
	await(discovery.View{})

	whileUp, stop := context.WithCancel(ctx)
	defer stop()
	announce(whileUp, one, b)
	announce(ctx, other, a)
	announce(ctx, one, discovery.Server{ID: "a", Role: discovery.Broker})
	await(discovery.View{Members: []discovery.Server{a, b}})
	if err := other.Announce(ctx, b); errs.KindOf(err) != errs.Conflict {
		t.Errorf("announcing an id twice gave %v", err)
	}

	stop()
	await(discovery.View{Members: []discovery.Server{a}})
	announce(ctx, other, b)
	await(discovery.View{Members: []discovery.Server{a, b}})
}

func testLeadership(ctx context.Context, t *testing.T, one, other discovery.Discovery) {
	a := discovery.Server{ID: "a", Role: discovery.Overlord}
	b := discovery.Server{ID: "b", Role: discovery.Overlord}
	await := watch(ctx, t, other, discovery.Overlord)

	whileWilling, resign := context.WithCancel(ctx)
	defer resign()
	leading, err := one.Campaign(whileWilling, a)
	if err != nil {
		t.Fatal(err)
	}
	await(discovery.View{Leader: &a})
	if _, err := other.Campaign(ctx, discovery.Server{ID: "c", Role: discovery.Coordinator}); err != nil {
		t.Fatalf("another role has its own leader, but: %v", err)
	}

	briefly, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
	defer cancel()
	if _, err := other.Campaign(briefly, discovery.Server{ID: "impatient", Role: discovery.Overlord}); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a campaign against a sitting leader gave %v", err)
	}

	won := make(chan error, 1)
	go func() {
		_, err := other.Campaign(ctx, b)
		if err == nil && leading.Err() == nil {
			err = errors.New("two servers lead at once")
		}
		won <- err
	}()
	if leading.Err() != nil {
		t.Fatal("the leader lost its place for no reason")
	}
	resign()
	if err := <-won; err != nil {
		t.Fatal(err)
	}
	await(discovery.View{Leader: &b})
}
