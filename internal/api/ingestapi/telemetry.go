package ingestapi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/ingest/otlp"
	"github.com/ogham-db/ogham/internal/rule"
)

const protobufType, jsonType = "application/x-protobuf", "application/json"

func (a *API) telemetryRoutes() (routes []api.Route) {
	for _, signal := range otlp.Signals {
		routes = append(routes, api.Route{
			Pattern: "POST /v1/" + signal.Name, Access: access.Write, MaxBodyBytes: work.MaxPushBytes, Explain: explainAsStatus,
			Handle: func(w http.ResponseWriter, r *api.Request) error { return a.export(w, r, signal) },
		})
	}
	return routes
}

func mediaType(r *http.Request) string {
	name, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // a malformed one has no name
	return name
}

// export serves OTLP/HTTP.
func (a *API) export(w http.ResponseWriter, r *api.Request, signal otlp.Signal) error {
	contentType := mediaType(r.Request)
	if contentType != protobufType && contentType != jsonType {
		return api.WrongContentType(r.Header.Get("Content-Type"), protobufType+" or "+jsonType)
	}
	push, err := pushOf(r, cmp.Or(r.Header.Get(tableHeader), signal.Table))
	if err != nil {
		return err
	}
	request := otlp.Request{Signal: signal, IsJSON: contentType == jsonType}
	_, release, err := a.receive(w, r, func(body []byte) (int64, error) {
		request.Body = body
		sizeBytes, err := request.Measure()
		return sizeBytes, a.discreetly(r.Context(), push, err)
	})
	if err != nil {
		return err
	}
	defer release()
	outcome, err := a.pushTelemetry(r.Context(), push, request)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", contentType)
	_, err = w.Write(outcome.encode(request))
	return err
}

// discreetly keeps a decoder's error from quoting a request for a table with rules that hide.
func (a *API) discreetly(ctx context.Context, push work.Push, err error) error {
	if errs.KindOf(err) == errs.BadRequest && rule.Hides(a.catalog.Current(ctx), push.Tenant, push.Table) {
		return errs.Invalid("the request's body is not a valid OTLP export; the details are withheld, since [%s] has rules that drop or mask", push.Table)
	}
	return err
}

// exported is OTLP's partial success. It is zero if all went well.
type exported struct {
	rejected int64
	message  string
}

func (a *API) pushTelemetry(ctx context.Context, push work.Push, request otlp.Request) (outcome exported, err error) {
	key, parts := push.IdempotencyKey, 0
	var reason string
	var failure error // of a push
	oversized, err := request.Translate(func(part otlp.Part) error {
		// Exporters send no key, and a retry after a failure half way must not store the first parts again.
		if parts++; key == "" && !part.Last {
			key = fmt.Sprintf("otlp-%x", xxh3.Hash128(request.Body).Bytes())
		}
		if key == "" && part.Distinctive {
			push.Fingerprint = xxh3.HashSeed(request.Body, xxh3.HashString(request.Name+push.Op))
		}
		if push.Events, push.IdempotencyKey = part.Rows, key; parts > 1 {
			push.IdempotencyKey += "/" + strconv.Itoa(parts)
		}
		pushed, err := a.Push(ctx, push)
		if !part.Last {
			fair.From(ctx).Pace()
		}
		if outcome.rejected += pushed.Rejected; len(pushed.Errors) > 0 && reason == "" {
			_, reason = cutLine(pushed.Errors[0])
		}
		if part.Last && pushed.Duplicate {
			outcome.message = "this request repeats an earlier one, and was stored only once"
		}
		failure = worthRetrying(err)
		return failure
	})
	if failure == nil {
		err = a.discreetly(ctx, push, err)
	}
	switch {
	case oversized > 0:
		outcome.rejected += oversized
		outcome.message = fmt.Sprintf("%d records were not stored, because they or their request are too large", oversized)
	case outcome.rejected > 0:
		outcome.message = strings.TrimSuffix("the rejected records are in sys.rejects: "+reason, ": ")
	case parts == 0:
		outcome.message = request.Warning()
	}
	return outcome, err
}

// worthRetrying turns the server's own failures, such as a full disk, into status 503. After 500, exporters drop the data.
func worthRetrying(err error) error {
	if err != nil && slices.Contains([]errs.Kind{errs.Internal, errs.Canceled, errs.Corrupt}, errs.KindOf(err)) {
		return errs.New(errs.Unavailable, "%w", err)
	}
	return err
}

// encode returns the response, which in protobuf is the same message for all signals.
func (e exported) encode(request otlp.Request) []byte {
	switch {
	case request.IsJSON && e == exported{}:
		return []byte("{}")
	case request.IsJSON:
		return textAsJSON(map[string]map[string]string{
			"partialSuccess": {request.RejectedField: strconv.FormatInt(e.rejected, 10), "errorMessage": e.message},
		})
	case e == exported{}:
		return nil
	}
	partial := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(e.rejected))
	return protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), appendMessage(partial, e.message))
}

// explainAsStatus words a failure as a google.rpc.Status, whose code OTLP does not use.
func explainAsStatus(r *http.Request, err error) (contentType string, body []byte) {
	if mediaType(r) == protobufType {
		return protobufType, appendMessage(nil, err.Error())
	}
	return jsonType, textAsJSON(map[string]string{"message": err.Error()})
}

// appendMessage adds field 2, which is the text of both a status and a partial success.
func appendMessage(dst []byte, text string) []byte {
	return protowire.AppendString(protowire.AppendTag(dst, 2, protowire.BytesType), strings.ToValidUTF8(text, "?"))
}

func textAsJSON(value any) []byte {
	text, _ := json.Marshal(value) // maps of strings cannot fail
	return text
}
