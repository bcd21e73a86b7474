package cluster

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

var services = []string{"postgres", "zookeeper", "kafka", "s3"} // in the order of SERVICES_HOSTS

// network gives each service and server a network namespace. The test's own routes between them, so it can drop
// what one sends to another. Its own requests are never dropped.
type network struct {
	hosts map[string]*host // by name; each is added before any fault
	rules atomic.Int64
}

type host struct {
	name, address, link string
	// A fault holds one of these while it lasts, so that the next of its kind waits.
	running, shaping, clock sync.Mutex
}

// startNetwork also starts the services.
func startNetwork(t *testing.T) *network {
	if os.Getenv("OGHAM_TEST_FIRE") == "" {
		t.Skip("OGHAM_TEST_FIRE is not set: use test/cluster/fire.sh")
	}
	if links, err := net.Interfaces(); err != nil || len(links) != 1 {
		t.Fatalf("this is not a new network namespace, so it is left alone: %v %v", links, err)
	}
	n := &network{hosts: map[string]*host{}}
	err := errors.Join(os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0), execute("ip", "link", "set", "lo", "up"),
		os.WriteFile("/proc/sys/net/ipv4/conf/all/rp_filter", []byte("0"), 0), // or a cut of one way would drop the other too
		os.WriteFile("/proc/sys/net/ipv4/conf/default/rp_filter", []byte("0"), 0))
	var starting errgroup.Group
	for _, name := range services {
		h, failure := n.host(name)
		if err = errors.Join(err, failure); err == nil {
			starting.Go(func() error { return h.service("start") })
		}
	}
	if err := errors.Join(err, starting.Wait()); err != nil {
		t.Fatal(err)
	}
	return n
}

// host returns the host with a name, which it makes if need be. The nth has the address 10.77.n.2.
func (n *network) host(name string) (*host, error) {
	if h := n.hosts[name]; h != nil {
		return h, nil
	}
	number := strconv.Itoa(len(n.hosts) + 1)
	h, router := &host{name: name, address: "10.77." + number + ".2", link: "link" + number}, "10.77."+number+".1"
	n.hosts[name] = h
	for _, arguments := range []string{
		"netns add " + name,
		"link add " + h.link + " up type veth peer name eth0 netns " + name,
		"address add " + router + "/24 dev " + h.link,
		"-n " + name + " address add " + h.address + "/24 dev eth0",
		"-n " + name + " link set lo up",
		"-n " + name + " link set eth0 up",
		"-n " + name + " route add default via " + router,
	} {
		if err := execute(strings.Fields("ip " + arguments)...); err != nil {
			return nil, err
		}
	}
	return h, nil
}

// inside returns a command that runs another on the host.
func (h *host) inside(command ...string) []string {
	return slices.Concat([]string{"nsenter", "--net=/run/netns/" + h.name}, command)
}

func (h *host) service(verb string) error { return execute(h.inside(servicesScript, verb, h.name)...) }

// A path is one direction between two hosts.
type path struct{ from, to *host }

// cut silently drops all packets on some paths while it calls wait.
func (n *network) cut(paths []path, wait func()) error {
	priority := n.rules.Add(1) // which tells these rules from those of another cut
	change := func(verb string) error {
		var commands []string
		for _, p := range paths {
			commands = append(commands, fmt.Sprintf("rule %s priority %d from %s to %s blackhole", verb, priority, p.from.address, p.to.address))
		}
		return execute("sh", "-c", `printf '%s\n' "$@" | ip -batch -`, "sh", strings.Join(commands, "\n"))
	}
	if err := change("add"); err != nil {
		return err
	}
	wait()
	return change("del")
}

// slow limits the rate of all that a host sends, or all that it gets, while it calls wait. Packets queue, and then drop.
func (h *host) slow(sending bool, kilobits int, wait func()) error {
	h.shaping.Lock()
	defer h.shaping.Unlock()
	command := "tc qdisc %s dev " + h.link + " root "
	if sending {
		command = "tc -n " + h.name + " qdisc %s dev eth0 root "
	}
	if err := execute(strings.Fields(fmt.Sprintf(command+"tbf rate %dkbit burst 4k latency 2s", "add", kilobits))...); err != nil {
		return err
	}
	wait()
	return execute(strings.Fields(fmt.Sprintf(command, "del"))...)
}
