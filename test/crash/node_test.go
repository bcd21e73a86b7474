package crash

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/cluster/verify"
	"github.com/ogham-db/ogham/internal/server"
	"github.com/ogham-db/ogham/internal/server/storage"
	"github.com/ogham-db/ogham/metadata"
)

// patience outlasts the pauses before a server tries again.
const patience = 30 * time.Second

// node is a single process on a disk of its own.
type node struct {
	*client.Client
	ctx    context.Context
	disk   *disk
	config server.Config
	server *server.Server // nil while it is stopped
}

// withNode runs a test on a node that has not started yet.
func withNode(ctx context.Context, from image, test func(*node) error) error {
	dir, err := os.MkdirTemp("", "ogham-crash-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	d, err := newDisk(dir, from)
	if err != nil {
		return err
	}
	n := &node{ctx: ctx, disk: d, config: server.Config{
		DataDir: dir, Listen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler), FS: d, Catalog: metadata.Options{Committing: d.committing},
	}}
	defer n.stop() //nolint:errcheck // whatever a test cares for, it has checked
	return test(n)
}

func (n *node) start() (err error) {
	if n.server != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(n.ctx, patience)
	defer cancel()
	if n.server, err = server.Start(ctx, n.config); err == nil {
		n.Client, err = client.New(n.server.URL(), "")
	}
	return err
}

func (n *node) stop() error {
	if n.server == nil {
		return nil
	}
	defer func() { n.server = nil }()
	return n.server.Close()
}

func (n *node) sql(query string) error {
	_, err := n.Select(n.ctx, query)
	return err
}

// task submits a task, and waits for its outcome.
func (n *node) task(spec string) error {
	id := metadata.NewID()
	request, err := http.NewRequestWithContext(n.ctx, http.MethodPost, n.server.URL()+"/druid/indexer/v1/task",
		strings.NewReader(fmt.Sprintf(`{"id":%q,%s}`, id, spec)))
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if text, _ := io.ReadAll(reply.Body); reply.StatusCode != http.StatusOK {
		return &client.Refusal{Status: reply.StatusCode, Message: string(text)}
	}
	if err := n.awaitTasks(); err != nil {
		return err
	}
	outcome, err := n.Select(n.ctx, "SELECT status, error_msg FROM sys.tasks WHERE task_id = '"+id+"'")
	if err == nil && outcome[0][0] != "SUCCESS" {
		return errors.New(outcome[0][1])
	}
	return err
}

func (n *node) awaitTasks() error {
	return eventually(func() error {
		running, err := n.Select(n.ctx, "SELECT task_id FROM sys.tasks WHERE status = 'RUNNING'")
		if len(running) > 0 {
			return fmt.Errorf("the tasks %v do not end", running)
		}
		return err
	})
}

func eventually(attempt func() error) error {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		if err := attempt(); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

// findings gathers what a verification finds.
type findings struct {
	verify.Update
	all []verify.Finding
}

func (f *findings) take(update verify.Update) error {
	f.Update, f.all = update, append(f.all, update.Findings...)
	return nil
}

func (n *node) verify() (found findings, err error) {
	if n.server == nil {
		err = storage.VerifyFolder(n.ctx, n.config.DataDir, n.config.DeepStorage, found.take)
	} else {
		err = n.Verify(n.ctx, found.take)
	}
	return found, err
}
