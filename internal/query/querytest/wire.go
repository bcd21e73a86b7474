package querytest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/fragment"
	"github.com/ogham-db/ogham/internal/query/plan"
)

// Wire is how a query reaches a table's parts.
type Wire int

// Unless it is direct, parts are dealt out among a broker and data servers, and messages are encoded as in a cluster.
const (
	Direct    Wire = iota
	Fragments      // a server that plans differently fails the query
	Columns        // as when every server plans differently
)

// engines is a broker's, followed by those of data servers.
type engines struct {
	each    [3]exec.Engine
	mirrors memory.Shelf
}

// begin starts the recipe of a query, and returns the function that ends it.
func (s *Session) begin(language fragment.Language, text string) func() {
	s.recipe = &fragment.Recipe{Language: language, Text: []byte(text), NowMillis: s.db.Env.NowMillis}
	if zone := s.db.Env.Zone; zone != nil {
		s.recipe.Zone = zone.String()
	}
	return func() { s.recipe = nil }
}

// remote implements exec.Remote for one plan.
type remote struct {
	*Session
	root plan.Node
}

// Scatter takes the last share first, so that nothing can rely on the order of arrival.
func (r remote) Scatter(ctx context.Context, f *exec.Fragment, g *exec.Gather) error {
	parts, err := r.Parts(ctx, f.Scan().Table, f.Within())
	shares := make([]exec.Share, len(engines{}.each))
	for number, part := range parts {
		share := &shares[number%len(shares)]
		share.Parts, share.Numbers = append(share.Parts, part), append(share.Numbers, number)
	}
	for server := len(shares) - 1; server > 0 && err == nil; server-- {
		err = r.ask(ctx, server, shares[server], f, g)
	}
	if err != nil {
		return err
	}
	return g.Scan(ctx, shares[0])
}

func (r remote) ask(ctx context.Context, server int, share exec.Share, f *exec.Fragment, g *exec.Gather) (err error) {
	lookups, request := fragment.Lookups{Entries: r.db.Env.Lookups, Digest: func() string { return "the same" }}, fragment.NewColumnsRequest(f)
	if r.mode.Wire == Fragments && r.recipe != nil {
		if request, err = fragment.NewRequest(r.recipe, lookups, r.root, f); err != nil {
			return err
		}
	}
	engines := r.db.engines[r.mode]
	decoder := request.Expect(f, &engines.mirrors, fmt.Sprint(server))
	frames, err := answer(ctx, &engines.each[server], request, lookups, share)
	if err != nil {
		return err
	}
	stream := decoder.Stream(func() (frame []byte, _ error) {
		if len(frames) == 0 {
			return nil, io.EOF
		}
		frame, frames = frames[0], frames[1:]
		return frame, nil
	})
	if request.Plain() {
		return g.TakeColumns(ctx, stream)
	}
	return g.Take(stream)
}

func answer(ctx context.Context, engine *exec.Engine, sent fragment.Request, lookups fragment.Lookups, share exec.Share) (frames [][]byte, _ error) {
	var request fragment.Request
	message, err := json.Marshal(sent)
	if err == nil {
		err = json.Unmarshal(message, &request)
	}
	if err != nil {
		return nil, err
	}
	f, err := request.Fragment(ctx, lookups)
	if err != nil {
		return nil, err
	}
	err = request.Answer(ctx, engine, f, share, func(frame []byte) error {
		frames = append(frames, bytes.Clone(frame))
		return nil
	})
	return frames, err
}
