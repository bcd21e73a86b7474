// Service is a shop that calls a payment service, which fails for part of each minute. Both send their logs and
// traces to Ogham with the OpenTelemetry SDK, and an alert reports the failures.
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"time"

	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"

	"github.com/ogham-db/ogham/examples/internal/ogham"
)

//go:embed alert.json
var alert string

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	shop, shopErr := newTelemetry(ctx, "shop")
	bank, bankErr := newTelemetry(ctx, "payments")
	if err := errors.Join(shopErr, bankErr); err != nil {
		return err
	}
	payments := httptest.NewServer(otelhttp.NewHandler(charge(bank, time.Now()), "charge", bank.tracing...))
	defer payments.Close()
	webhook := httptest.NewServer(http.HandlerFunc(printNotice))
	defer webhook.Close()

	if err := errors.Join(
		ogham.Post(ctx, "/druid/v2/sql", "CREATE TABLE IF NOT EXISTS otel_spans"), // so that the alert can name it
		ogham.Post(ctx, "/druid/v2/sql", "CREATE TELEMETRY RULES"),
		ogham.Post(ctx, "/api/v1/receivers/example", fmt.Sprintf(`{"type": "webhook", "url": %q}`, webhook.URL)),
		ogham.Post(ctx, "/api/v1/alerts/failing", alert),
	); err != nil {
		return err
	}
	fmt.Printf("Open %s/#/tail. Press Ctrl-C to stop.\n", ogham.URL)
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		checkOut(ctx, shop, payments.URL)
	}
	ctx = context.WithoutCancel(ctx)
	return errors.Join(ogham.Delete(ctx, "/api/v1/alerts/failing"), ogham.Delete(ctx, "/api/v1/receivers/example"))
}

func checkOut(ctx context.Context, shop telemetry, payments string) {
	client := http.Client{Transport: otelhttp.NewTransport(nil, shop.tracing...)}
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, payments+"/charge", nil) // the address is our own
	reply, err := client.Do(request)
	if err != nil {
		shop.log.ErrorContext(ctx, "cannot reach payments", "error", err)
		return
	}
	defer reply.Body.Close()
	shop.log.InfoContext(ctx, "checked out", "items", 1+rand.IntN(5), "status", reply.StatusCode)
}

func charge(bank telemetry, began time.Time) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(rand.N(30 * time.Millisecond))
		if time.Since(began)%time.Minute < 20*time.Second && rand.IntN(2) == 0 {
			bank.log.ErrorContext(r.Context(), "the bank timed out", "attempts", 3)
			w.WriteHeader(http.StatusBadGateway)
		}
	}
}

func printNotice(w http.ResponseWriter, r *http.Request) {
	var notice struct {
		Status   string
		Incident struct {
			Summary string
			Facets  map[string]string
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&notice); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	fmt.Printf("Alert %s for %s: %s\n", notice.Status, notice.Incident.Facets["service"], notice.Incident.Summary)
}
