package serve

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ogham-db/ogham/internal/cli"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/local"
	"github.com/ogham-db/ogham/internal/errs"
)

// Cluster is "ogham cluster".
type Cluster struct {
	Services `embed:""`
	Data     string `help:"The folder for each process's files and log, and for segments unless --deep-storage is given." default:"./ogham-cluster"`
	Port     int    `help:"The first broker's port on 127.0.0.1. The other processes take free ones." default:"8888"`

	Brokers        int `help:"How many brokers to run." default:"2"`
	Historicals    int `help:"How many historicals to run." default:"2"`
	Middlemanagers int `help:"How many middle managers to run." default:"2"`
	Coordinators   int `help:"How many coordinators to run." default:"2"`
	Overlords      int `help:"How many overlords to run." default:"2"`

	ServeFlags []string `arg:"" optional:"" help:"After --, flags of \"ogham serve\" for every process."`
}

// Run keeps the cluster up until ctx ends.
func (c *Cluster) Run(ctx context.Context, console cli.Console) error {
	if c.Catalog == "" || c.Zookeeper == "" {
		return errs.Invalid("a cluster needs --catalog and --zookeeper; deploy/local/cluster starts those services too")
	}
	if min(c.Brokers, c.Historicals, c.Middlemanagers, c.Coordinators, c.Overlords) < 1 {
		return errs.Invalid("a cluster needs at least one process of each role")
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	cluster, err := local.Start(ctx, local.Config{
		Program: program, Dir: c.Data, BrokerPort: c.Port, Flags: c.ServeFlags,
		CatalogURL: c.Catalog, ZooKeeper: c.Zookeeper, DeepStorage: c.DeepStorage, Kafka: c.Kafka,
		Counts: map[discovery.Role]int{
			discovery.Broker: c.Brokers, discovery.Historical: c.Historicals, discovery.MiddleManager: c.Middlemanagers,
			discovery.Coordinator: c.Coordinators, discovery.Overlord: c.Overlords,
		},
	})
	if err != nil {
		return err
	}
	for _, process := range cluster.Processes {
		fmt.Fprintf(console.Err, "%-16s %s  pid %d\n", process.Name, process.URL(), process.PID())
		go func() {
			if <-process.Exited(); ctx.Err() == nil {
				fmt.Fprintf(console.Err, "%s has stopped; see %s\n", process.Name, process.LogPath())
			}
		}()
	}
	fmt.Fprintf(console.Out, "Ogham is ready at %s, with its logs in %s\n", cluster.URL(), filepath.Clean(c.Data))
	<-ctx.Done()
	return cluster.Stop()
}
