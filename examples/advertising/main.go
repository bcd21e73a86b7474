// Advertising sends made-up ad impressions to Kafka, and has Ogham read them into a live dashboard.
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ogham-db/ogham/examples/internal/ogham"
)

//go:embed supervisor.json
var supervisor string

//go:embed dashboard.json
var dashboard string

func main() {
	kafka := flag.String("kafka", "", "a Kafka broker that creates topics on demand, as host:port; without one, this program plays that part")
	flag.Parse()
	if err := run(*kafka); err != nil {
		log.Fatal(err)
	}
}

func run(kafka string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if kafka == "" {
		standIn, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.AllowAutoTopicCreation())
		if err != nil {
			return err
		}
		defer standIn.Close()
		kafka = standIn.ListenAddrs()[0]
	}
	topic := fmt.Sprint("impressions-", time.Now().Unix()) // each run starts afresh
	producer, err := kgo.NewClient(kgo.SeedBrokers(kafka), kgo.DefaultProduceTopic(topic), kgo.AllowAutoTopicCreation())
	if err != nil {
		return err
	}
	defer producer.Close()

	spec := strings.NewReplacer("$KAFKA", kafka, "$TOPIC", topic).Replace(supervisor)
	if err := ogham.Post(ctx, "/druid/indexer/v1/supervisor", spec); err != nil {
		return err
	}
	if err = ogham.Post(ctx, "/api/v1/dashboards/advertising", dashboard); err == nil {
		fmt.Printf("Open %s/#/dashboards/advertising. Press Ctrl-C to stop.\n", ogham.URL)
		err = produce(ctx, producer)
	}
	ctx = context.WithoutCancel(ctx)
	return errors.Join(err, ogham.Post(ctx, "/druid/indexer/v1/supervisor/impressions/terminate", ""), ogham.Delete(ctx, "/api/v1/dashboards/advertising"))
}

// produce sends an hour of history, and then keeps up with the clock.
func produce(ctx context.Context, producer *kgo.Client) error {
	for at := time.Now().Add(-time.Hour); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		var records []*kgo.Record
		for ; at.Before(time.Now()) && len(records) < 10_000; at = at.Add(rand.N(100 * time.Millisecond)) {
			value, err := json.Marshal(impression(at))
			if err != nil {
				return err
			}
			records = append(records, kgo.SliceRecord(value))
		}
		if err := producer.ProduceSync(ctx, records...).FirstErr(); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

func impression(at time.Time) map[string]any {
	return map[string]any{
		"time":      at,
		"publisher": favourFirst("news.example", "recipes.example", "weather.example", "sport.example", "maps.example"),
		"campaign":  favourFirst("winter sale", "new phone", "holidays", "car insurance"),
		"device":    favourFirst("phone", "desktop", "tablet"),
		"user":      rand.IntN(20_000),
		"revenue":   float64(1+rand.IntN(80)) / 10_000,
		"clicked":   rand.IntN(50) == 0,
	}
}

func favourFirst(values ...string) string { return values[rand.IntN(1+rand.IntN(len(values)))] }
