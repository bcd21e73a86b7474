// Command joins fills three Kafka topics with auctions, their impressions and the clicks on those, and appends the
// same events to CSV files. The events are decided by the flags, so several runs can each send a part.
//
//	go run ./bench/joins -prefix ads_ -folder /tmp/ads -auctions 1000000 -span 1h create send end
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ogham-db/ogham/internal/vector"
)

var (
	broker   = flag.String("kafka", "127.0.0.1:9092", "a Kafka broker")
	prefix   = flag.String("prefix", "", "what the topics' names start with")
	folder   = flag.String("folder", "", "where the CSV files go; none are written without it")
	auctions = flag.Int64("auctions", 1_000_000, "auctions in all; half as many impressions and a tenth as many clicks go with them")
	span     = flag.Duration("span", time.Hour, "the event time that they cover, from the start of 2024")
	from     = flag.Float64("from", 0, "the share of the events at which to start sending")
	to       = flag.Float64("to", 1, "the share at which to stop")
	rate     = flag.Float64("rate", 0, "events a second; 0 is as fast as possible")
)

const epochMillis = 1_704_067_200_000

type topic struct {
	name       string
	partitions int32
	sent       int64
	file       *bufio.Writer
}

var topics = [...]*topic{{name: "auctions", partitions: 4}, {name: "impressions", partitions: 3}, {name: "clicks", partitions: 1}}

func main() {
	flag.Parse()
	client, err := kgo.NewClient(kgo.SeedBrokers(*broker), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(5*time.Millisecond),
		kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.MaxBufferedRecords(100_000))
	actions := map[string]func(context.Context, *kgo.Client) error{"create": create, "send": send, "end": end, "delete": remove}
	for _, name := range flag.Args() {
		if err == nil && actions[name] == nil {
			err = fmt.Errorf("%q is not create, send, end or delete", name)
		}
		if err == nil {
			err = errors.Join(actions[name](context.Background(), client), client.Flush(context.Background()))
		}
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(topics[0].sent + topics[1].sent + topics[2].sent)
}

func create(ctx context.Context, client *kgo.Client) error {
	request := kmsg.NewPtrCreateTopicsRequest()
	for _, t := range topics {
		request.Topics = append(request.Topics, kmsg.CreateTopicsRequestTopic{Topic: *prefix + t.name, NumPartitions: t.partitions, ReplicationFactor: 1})
	}
	created, err := request.RequestWith(ctx, client)
	for i := 0; err == nil && i < len(topics); i++ {
		err = kerr.ErrorForCode(created.Topics[i].ErrorCode)
	}
	return err
}

func remove(ctx context.Context, client *kgo.Client) error {
	request := kmsg.NewPtrDeleteTopicsRequest()
	for _, t := range topics {
		request.TopicNames = append(request.TopicNames, *prefix+t.name)
		request.Topics = append(request.Topics, kmsg.DeleteTopicsRequestTopic{Topic: new(*prefix + t.name)})
	}
	_, err := request.RequestWith(ctx, client)
	return err
}

func random(slot, purpose int64) uint64 {
	return vector.HashLong(int64(vector.HashLong(slot<<3 | purpose)))
}

// earlier returns a slot before another: mostly by a few seconds, and otherwise by anything up to 25 minutes.
func earlier(slot, purpose int64) int64 {
	farthest, draw := 5*time.Second, random(slot, purpose)
	if draw>>60 == 0 {
		farthest = 25 * time.Minute
	}
	return slot - int64(draw%(uint64(float64(*auctions)*farthest.Seconds()/span.Seconds())+1))
}

func send(ctx context.Context, client *kgo.Client) (err error) {
	for _, t := range topics {
		if *folder != "" {
			file, err := os.OpenFile(filepath.Join(*folder, t.name+".csv"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
			if err != nil {
				return err
			}
			defer file.Close()
			t.file = bufio.NewWriter(file)
		}
	}
	began, first := time.Now(), int64(*from*float64(*auctions))
	for slot := first; slot < int64(*to*float64(*auctions)); slot++ {
		millis := epochMillis + slot*span.Milliseconds() / *auctions - int64(random(slot, 0)%1000)
		topics[0].send(ctx, client, millis, random(slot, 1), random(slot, 2)%5000, random(slot, 3)%1000)
		if slot%2 == 0 {
			topics[1].send(ctx, client, millis, random(slot, 4), random(earlier(slot, 5), 1), random(slot, 3)%700)
		}
		if slot%10 == 0 {
			topics[2].send(ctx, client, millis, random(slot, 6), random(earlier(slot, 7)&^1, 4), random(slot, 3)%50)
		}
		if *rate > 0 && slot%256 == 0 {
			time.Sleep(time.Until(began.Add(time.Duration(1.6 * float64(slot-first) / *rate * float64(time.Second)))))
		}
	}
	for _, t := range topics {
		if t.file != nil {
			err, t.file = errors.Join(err, t.file.Flush()), nil
		}
	}
	return err
}

// end takes every partition a day further, which closes all windows.
func end(ctx context.Context, client *kgo.Client) error {
	for _, t := range topics {
		for range 300 * t.partitions {
			t.send(ctx, client, epochMillis+(*span+24*time.Hour).Milliseconds(), 0, 1, 0)
		}
	}
	return nil
}

// send gives an event an id, the id of what it belongs to (for an auction, its site) and an amount of money.
func (t *topic) send(ctx context.Context, client *kgo.Client, millis int64, id, of, cents uint64) {
	text := strconv.AppendInt(append(make([]byte, 0, 96), `{"ts":`...), millis, 10)
	text = strconv.AppendUint(append(text, `,"id":"x`...), id, 16)
	text = strconv.AppendUint(append(text, `","parent":"x`...), of, 16)
	text = append(strconv.AppendUint(append(text, `","cents":`...), cents, 10), '}')
	t.sent++
	client.Produce(ctx, &kgo.Record{Topic: *prefix + t.name, Partition: int32(t.sent % int64(t.partitions)), Value: text}, func(_ *kgo.Record, err error) {
		if err != nil {
			log.Fatal(err)
		}
	})
	if t.file != nil {
		_, _ = fmt.Fprintf(t.file, "%d,x%x,x%x,%d\n", millis, id, of, cents) // Flush reports a failure
	}
}
