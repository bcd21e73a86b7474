package local

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/durable"
)

const (
	startTimeout = time.Minute
	stopTimeout  = 2 * time.Minute
	probePause   = 20 * time.Millisecond
)

// Process is one server. It keeps its address and folder across restarts. It is for one goroutine at a time.
type Process struct {
	Name    string
	Role    discovery.Role
	Address string
	Dir     string // its data folder
	// These may be changed before a restart, to try an upgrade.
	Command, Flags []string

	environment []string
	run         *run // the latest; nil before the first
}

type run struct {
	*os.Process
	exited chan struct{}
	err    error // set before exited closes
}

// URL returns where the process listens.
func (p *Process) URL() string { return "http://" + p.Address }

// LogPath returns the file that gets the output of all its runs.
func (p *Process) LogPath() string { return p.Dir + ".log" }

// PID returns the id of the latest run.
func (p *Process) PID() int { return p.run.Pid }

// Exited returns a channel that closes when the latest run ends.
func (p *Process) Exited() <-chan struct{} { return p.run.exited }

func (p *Process) running() bool {
	if p.run == nil {
		return false
	}
	select {
	case <-p.run.exited:
		return false
	default:
		return true
	}
}

// Start runs the process unless it is running, and returns once it is ready.
func (p *Process) Start(ctx context.Context) error {
	if !p.running() {
		if err := p.spawn(); err != nil {
			return fmt.Errorf("cannot start %s: %w", p.Name, err)
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("%s is not ready; see %s", p.Name, p.LogPath()))
	defer cancel()
	for !p.ready(ctx) {
		select {
		case <-time.After(probePause):
		case <-p.run.exited:
			return p.failure()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (p *Process) spawn() error {
	log, err := os.OpenFile(p.LogPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, durable.FileMode)
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(p.Command[0], slices.Concat(p.Command[1:], p.Flags)...)
	command.Env, command.Stdout, command.Stderr, command.SysProcAttr = p.environment, log, log, attributes()
	if err := command.Start(); err != nil {
		return err
	}
	started := &run{Process: command.Process, exited: make(chan struct{})}
	go func() {
		started.err = command.Wait()
		close(started.exited)
	}()
	p.run = started
	return nil
}

func (p *Process) ready(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.URL()+"/status/ready", nil)
	if err != nil {
		return false
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	reply.Body.Close()
	return reply.StatusCode == http.StatusOK
}

// failure quotes the error with which the process ended its log.
func (p *Process) failure() error {
	log, _ := os.ReadFile(p.LogPath())
	reason := "see " + p.LogPath()
	if at := strings.LastIndex("\n"+string(log), "\nerror: "); at >= 0 {
		reason = strings.TrimSpace(strings.TrimPrefix(string(log[at:]), "error: "))
	}
	return fmt.Errorf("%s stopped (%w): %s", p.Name, p.run.err, reason)
}

// Stop asks the process to finish, and waits until it has.
func (p *Process) Stop() error {
	if !p.running() {
		return nil
	}
	_ = p.Resume() // a paused process would not hear
	if p.run.Signal(syscall.SIGTERM) != nil {
		p.Kill()
	}
	select {
	case <-p.run.exited:
	case <-time.After(stopTimeout):
		p.Kill()
	}
	if p.run.err != nil {
		return p.failure()
	}
	return nil
}

// Kill ends the process at once, as a crash would.
func (p *Process) Kill() {
	if p.running() {
		_ = p.run.Kill() // fails only if it has just ended
		<-p.run.exited
	}
}

// Abort ends the process with the stacks of its goroutines in its log.
func (p *Process) Abort() {
	if p.running() && p.Resume() == nil && p.run.Signal(syscall.SIGQUIT) == nil {
		<-p.run.exited
	}
}

// Restart stops the process in good order, and starts it again.
func (p *Process) Restart(ctx context.Context) error {
	if err := p.Stop(); err != nil {
		return err
	}
	return p.Start(ctx)
}

// Pause freezes the process, with its connections open.
func (p *Process) Pause() error { return p.run.Signal(pauseSignal) }

// Resume lets a paused process carry on.
func (p *Process) Resume() error { return p.run.Signal(resumeSignal) }
