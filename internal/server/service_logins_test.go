package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ogham-db/ogham/internal/ingest/stream/kafka"
)

func TestPushesReachAKafkaThatWantsALogin(t *testing.T) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser("PLAIN", "ogham", "secret"))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	for properties, want := range map[string]string{
		`{"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN",
		  "sasl.jaas.config": "x.PlainLoginModule required username='ogham' password='secret';"}`: "<nil>",
		`{"security.protocol": "SASL_SSL"}`: "GSSAPI", `security.protocol=SSL`: "JSON object", `null`: "JSON object",
	} {
		loaded, err := (&Config{Kafka: cluster.ListenAddrs(), KafkaProperties: properties}).loadPushKafka()
		if err == nil {
			log, _ := kafka.OpenOwned(loaded.connection, kafka.PushPrefix+"t", 1)
			_, err = log.Partitions(t.Context())
			log.Close()
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v", properties, err)
		}
	}
}
