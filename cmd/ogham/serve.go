package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"github.com/ogham-db/ogham/internal/server"
)

type serveCommand struct {
	Config       kong.ConfigFlag `help:"A JSON file of settings, named as these flags are. Flags and variables win over it." placeholder:"FILE"`
	Data         string          `help:"The folder that holds all data." default:"./ogham-data"`
	Listen       string          `help:"The address to listen on. One beyond this machine needs --admin-token." default:"127.0.0.1:8888"`
	AdminToken   string          `help:"A secret that every request must carry, as a Bearer token or a Basic password." placeholder:"TOKEN"`
	Memory       byteSize        `help:"The memory to use, such as 4GiB. The default is 70% of the machine's or container's." placeholder:"SIZE"`
	QueryTimeout time.Duration   `help:"How long a query may take unless it says otherwise." default:"5m"`
	MaxQueries   int             `help:"How many queries run at once; more wait their turn." default:"128"`
	PublishSize  byteSize        `help:"Seal a stream's live rows into segments when they reach this size." default:"128MiB"`
	PublishAge   time.Duration   `help:"Seal a stream's live rows into segments when they reach this age." default:"15m"`
	LogLevel     slog.Level      `help:"The least level to log: debug, info, warn or error." default:"info"`
	Pprof        bool            `help:"Serve Go's profiles at /debug/pprof/."`
}

// Validate is called by kong once all settings are read.
func (c *serveCommand) Validate(*kong.Context) error {
	if c.QueryTimeout < time.Millisecond || c.PublishAge <= 0 || c.MaxQueries <= 0 {
		return errors.New("--query-timeout, --publish-age and --max-queries must be above zero")
	}
	return nil
}

func (c *serveCommand) serverConfig() server.Config {
	return server.Config{
		DataDir: c.Data, Listen: c.Listen, AdminToken: c.AdminToken, MemoryBytes: int64(c.Memory),
		QueryTimeout: c.QueryTimeout, MaxQueries: c.MaxQueries, PublishBytes: int64(c.PublishSize), PublishAge: c.PublishAge, Pprof: c.Pprof,
		Log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: c.LogLevel})),
	}
}

func (c *serveCommand) Run(ctx context.Context) error {
	config := c.serverConfig()
	running, err := server.Start(ctx, config)
	if err != nil {
		return err
	}
	fmt.Printf("Ogham is ready at %s, with its data in %s\n", running.URL(), c.Data)
	<-ctx.Done()
	config.Log.Info("finishing requests and publishing live rows")
	return running.Close()
}

// byteSize is a size written as 512MB or 4GiB.
type byteSize int64

func (s *byteSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size > math.MaxInt64 {
		return fmt.Errorf("%q is not a size such as 512MB or 4GiB", text)
	}
	*s = byteSize(size)
	return nil
}
