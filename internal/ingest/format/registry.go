package format

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/external"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

const (
	fetchTimeout     = 30 * time.Second
	maxCachedSchemas = 1000
	maxReferences    = 200
	// unknownIDLifetime keeps a run of bad messages from each asking the registry.
	unknownIDLifetime = 10 * time.Second
)

type namedSchema struct{ name, text string }

// compileSchema is given a schema and all that it refers to, each after those that it needs.
type compileSchema func(text string, references []namedSchema) (decodeMessage, error)

// registry reads messages in Confluent's framing: a zero, the schema's id, and the rest.
type registry struct {
	client  *sr.Client
	of      sr.SchemaType
	compile compileSchema

	mutex sync.Mutex
	known map[int]knownSchema
}

type knownSchema struct {
	decode  decodeMessage
	err     error
	fetched time.Time
}

func registryDecoder(given *spec.Decoder, of sr.SchemaType, compile compileSchema) (decodeMessage, error) {
	urls := slices.DeleteFunc(append([]string{given.URL}, given.URLs...), func(url string) bool { return url == "" })
	if len(urls) == 0 {
		return nil, errs.Invalid("a decoder of type schema_registry needs a url")
	}
	config, configErr := given.Config.Reveal()
	headers, headersErr := given.Headers.Reveal()
	if err := errors.Join(configErr, headersErr); err != nil {
		return nil, err
	}
	options := []sr.ClientOpt{sr.URLs(urls...), sr.HTTPClient(external.Client), sr.PreReq(func(request *http.Request) error {
		for name, value := range headers {
			request.Header.Set(name, value)
		}
		return nil
	})}
	for name, value := range config {
		switch strings.TrimPrefix(name, "schema.registry.") {
		case "basic.auth.user.info":
			user, password, _ := strings.Cut(value, ":")
			options = append(options, sr.BasicAuth(user, password))
		case "bearer.auth.token":
			options = append(options, sr.BearerToken(value))
		case "basic.auth.credentials.source", "bearer.auth.credentials.source":
			if !slices.Contains([]string{"USER_INFO", "URL", "STATIC_TOKEN"}, value) {
				return nil, errs.New(errs.Unsupported, "the schema registry's [%s] must be USER_INFO, URL or STATIC_TOKEN", name)
			}
		default:
			return nil, errs.New(errs.Unsupported, "the schema registry's setting [%s] is not supported", name)
		}
	}
	client, err := sr.NewClient(options...)
	if err != nil {
		return nil, errs.Invalid("the schema registry: %w", err)
	}
	r := &registry{client: client, of: of, compile: compile, known: map[int]knownSchema{}}
	return r.decode, nil
}

func (r *registry) decode(data []byte) ([]string, []any, error) {
	id, rest, err := new(sr.ConfluentHeader).DecodeID(data)
	if err != nil {
		return nil, nil, errors.New("the message does not start with a zero byte and the id of a schema in the registry")
	}
	known := r.schema(id)
	if known.err != nil {
		return nil, nil, known.err
	}
	return known.decode(rest)
}

func (r *registry) schema(id int) knownSchema {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	known, found := r.known[id]
	if found && (known.err == nil || time.Since(known.fetched) < unknownIDLifetime) {
		return known
	}
	known.decode, known.err = r.fetch(id)
	if known.fetched = time.Now(); errs.KindOf(known.err) != errs.Unavailable {
		if len(r.known) == maxCachedSchemas {
			clear(r.known)
		}
		r.known[id] = known
	}
	return known
}

func (r *registry) fetch(id int) (decodeMessage, error) {
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	schema, err := r.client.SchemaByID(ctx, id)
	var references []namedSchema
	if err == nil {
		references, err = r.appendReferences(ctx, nil, schema, map[string]bool{})
	}
	// Only the registry's own word that it has no such schema is held against the message.
	if answer, ok := errors.AsType[*sr.ResponseError](err); ok && answer.ErrorCode/100 == http.StatusNotFound {
		return nil, fmt.Errorf("the registry has no schema %d, or lacks one that it refers to", id)
	} else if err != nil {
		return nil, errs.New(errs.Unavailable, "cannot get schema %d from the registry: %v", id, external.WithoutURL(err))
	}
	if schema.Type != r.of {
		return nil, fmt.Errorf("schema %d is of type %s, not %s", id, schema.Type, r.of)
	}
	decode, err := r.compile(schema.Schema, references)
	if err != nil {
		return nil, fmt.Errorf("schema %d cannot be used: %w", id, err)
	}
	return decode, nil
}

func (r *registry) appendReferences(ctx context.Context, dst []namedSchema, of sr.Schema, seen map[string]bool) ([]namedSchema, error) {
	for _, reference := range of.References {
		if seen[reference.Name] {
			continue
		}
		if seen[reference.Name] = true; len(seen) > maxReferences {
			return nil, fmt.Errorf("it refers to more than %d others", maxReferences)
		}
		found, err := r.client.SchemaByVersion(ctx, reference.Subject, reference.Version)
		if err == nil {
			dst, err = r.appendReferences(ctx, dst, found.Schema, seen)
		}
		if err != nil {
			return nil, err
		}
		dst = append(dst, namedSchema{reference.Name, found.Schema.Schema})
	}
	return dst, nil
}
