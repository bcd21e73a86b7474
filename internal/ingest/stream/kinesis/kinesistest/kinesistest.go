// Package kinesistest makes streams on a local emulator, such as kinesalite.
package kinesistest

import (
	"context"
	"crypto/rand"
	"os"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/kinesis"
)

// Stream is a new stream with one shard.
type Stream struct {
	Name, Endpoint string

	t      *testing.T
	client *kinesis.Client
}

// New skips the test unless OGHAM_TEST_KINESIS is an emulator's URL. It gives the process made-up credentials.
func New(t *testing.T) *Stream {
	s := &Stream{Name: "ogham-test-" + rand.Text(), Endpoint: os.Getenv("OGHAM_TEST_KINESIS"), t: t}
	if s.Endpoint == "" {
		t.Skip("set OGHAM_TEST_KINESIS to a Kinesis emulator's URL")
	}
	UseMadeUpCredentials(t)
	s.client = kinesis.New(kinesis.Options{
		Region: "us-east-1", BaseEndpoint: &s.Endpoint, Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	})
	s.check(s.client.CreateStream(t.Context(), &kinesis.CreateStreamInput{StreamName: &s.Name, ShardCount: aws.Int32(1)}))
	t.Cleanup(func() {
		s.check(s.client.DeleteStream(context.Background(), &kinesis.DeleteStreamInput{StreamName: &s.Name}))
	})
	s.awaitActive()
	return s
}

// UseMadeUpCredentials keeps the process from looking for real ones.
func UseMadeUpCredentials(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_SESSION_TOKEN": "", "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
}

func (s *Stream) check(_ any, err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *Stream) awaitActive() {
	waiter := kinesis.NewStreamExistsWaiter(s.client, func(o *kinesis.StreamExistsWaiterOptions) {
		o.MinDelay, o.MaxDelay = time.Millisecond, 50*time.Millisecond
	})
	s.check(nil, waiter.Wait(s.t.Context(), &kinesis.DescribeStreamInput{StreamName: &s.Name}, time.Minute))
}

// Put adds records to the shard that has the lowest keys.
func (s *Stream) Put(values ...string) {
	for _, value := range values {
		s.check(s.client.PutRecord(s.t.Context(), &kinesis.PutRecordInput{
			StreamName: &s.Name, PartitionKey: aws.String("key"), ExplicitHashKey: aws.String("0"), Data: []byte(value),
		}))
	}
}

// Split ends the first shard, and makes two in its place.
func (s *Stream) Split() {
	s.check(s.client.SplitShard(s.t.Context(), &kinesis.SplitShardInput{
		StreamName: &s.Name, ShardToSplit: aws.String("shardId-000000000000"), NewStartingHashKey: aws.String("1000000"),
	}))
	s.awaitActive()
}
