// Package local runs a cluster of real processes on this machine's loopback, for trials and for tests that kill,
// pause and restart them.
package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pbnjay/memory"
	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/durable"
)

// Config describes a cluster.
type Config struct {
	Program    string // the ogham program
	Dir        string // gets a folder and a log for each process
	Counts     map[discovery.Role]int
	BrokerPort int      // of the first broker; zero picks a free one, as for all other processes
	Flags      []string // of "ogham serve", for every process
	// Prepare, if set, may change each process before it first starts.
	Prepare func(*Process)

	CatalogURL  string
	ZooKeeper   string
	DeepStorage string // default a folder in Dir
	Kafka       []string
}

// Cluster is running processes.
type Cluster struct {
	Processes []*Process // in the order of discovery.Roles
}

// Start returns once every process answers.
func Start(ctx context.Context, config Config) (*Cluster, error) {
	if err := durable.MkdirAll(durable.OS, config.Dir); err != nil {
		return nil, err
	}
	cluster, err := plan(config)
	if err != nil {
		return nil, err
	}
	starting, ctx := errgroup.WithContext(ctx)
	for _, process := range cluster.Processes {
		starting.Go(func() error { return process.Start(ctx) })
	}
	if err := starting.Wait(); err != nil {
		for _, process := range cluster.Processes {
			process.Kill()
		}
		return nil, err
	}
	return cluster, nil
}

func plan(config Config) (*Cluster, error) {
	cluster, environment := new(Cluster), config.environment()
	for _, role := range discovery.Roles {
		for n := 1; n <= config.Counts[role]; n++ {
			port := 0
			if role == discovery.Broker && n == 1 {
				port = config.BrokerPort
			}
			// A process keeps its port across restarts. All are held until the end, so that they differ.
			held, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
			if err != nil {
				return nil, err
			}
			defer held.Close()
			name := fmt.Sprintf("%s-%d", strings.ToLower(string(role)), n)
			process := &Process{Name: name, Role: role, Address: held.Addr().String(), Dir: filepath.Join(config.Dir, name), environment: environment}
			process.Command = []string{config.Program, "serve", "--roles", string(role)}
			process.Flags = append([]string{"--listen", process.Address, "--data", process.Dir}, config.Flags...)
			if config.Prepare != nil {
				config.Prepare(process)
			}
			cluster.Processes = append(cluster.Processes, process)
		}
	}
	return cluster, nil
}

// environment carries the settings, which keeps secrets out of the list of processes.
func (c Config) environment() []string {
	// The roles that hold rows share most of the machine's memory.
	const sharedPercent, leastBytes = 70, 256 << 20
	holders := max(c.Counts[discovery.Broker]+c.Counts[discovery.Historical]+c.Counts[discovery.MiddleManager], 1)
	share := max(memory.TotalMemory()/100*sharedPercent/uint64(holders), leastBytes)
	return slices.Concat([]string{"OGHAM_MEMORY=" + strconv.FormatUint(share, 10), "OGHAM_CLUSTER_SECRET=" + rand.Text()}, os.Environ(), []string{
		"OGHAM_CATALOG=" + c.CatalogURL, "OGHAM_ZOOKEEPER=" + c.ZooKeeper, "OGHAM_KAFKA=" + strings.Join(c.Kafka, ","),
		"OGHAM_DEEP_STORAGE=" + cmp.Or(c.DeepStorage, filepath.Join(c.Dir, "segments")),
	})
}

// Of returns the processes of a role.
func (c *Cluster) Of(role discovery.Role) []*Process {
	return slices.DeleteFunc(slices.Clone(c.Processes), func(p *Process) bool { return p.Role != role })
}

// URL returns the address of the first broker, which serves the whole API.
func (c *Cluster) URL() string { return c.Of(discovery.Broker)[0].URL() }

// Stop ends the processes in good order, each role before those that it needs.
func (c *Cluster) Stop() (err error) {
	for _, role := range slices.Backward(discovery.Roles) {
		var stopping errgroup.Group
		for _, process := range c.Of(role) {
			stopping.Go(process.Stop)
		}
		err = errors.Join(err, stopping.Wait())
	}
	return err
}
