package pushlog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ogham-db/ogham/metadata"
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
		logs, err := InKafka(nil, "", cluster.ListenAddrs(), properties)
		if err == nil {
			log, _ := logs.Open(&metadata.Table{ID: "t"})
			_, err = log.Partitions(t.Context())
			log.Close()
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v", properties, err)
		}
	}
}
