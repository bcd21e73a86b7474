// Package kinesis presents an Amazon Kinesis data stream as a stream.Log.
//
// Each shard is a partition. Sequence numbers do not fit an offset, so they are the positions' tokens, and offsets
// count records from wherever reading first began. In a resharding the old shards end, and the new ones are new
// partitions. A reader that needs each key's records in order must finish their Parents first.
package kinesis

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/kinesis"
	"github.com/aws/aws-sdk-go-v2/service/kinesis/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/external"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

// Tokens other than stream.Ended and a sequence number, which means after that record.
const (
	oldestToken = "TRIM_HORIZON"
	timePrefix  = "@" // and milliseconds: at the first record that arrived then or later
)

const (
	defaultRegion  = "us-east-1"
	requestTimeout = 10 * time.Second
)

var (
	validStream      = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,128}$`)
	validSequence    = regexp.MustCompile(`^(0|[1-9]\d{0,128})$`)
	regionOfEndpoint = regexp.MustCompile(`(?:^|\.)kinesis(?:-fips)?\.([a-z0-9-]+)\.`)
)

// Config names a stream. Credentials come from the environment, as for any AWS program.
type Config struct {
	Stream string
	// Endpoint is a host or URL. Without one, the environment's region decides.
	Endpoint            string
	RoleARN, ExternalID string // a role to assume, if any
}

// Log is one stream.
type Log struct {
	name   string
	client *kinesis.Client

	open       context.Context
	markClosed context.CancelFunc

	mu      sync.Mutex
	cursors map[stream.Partition]cursor
	parents map[stream.Partition][]stream.Partition
}

// Open prepares to use a stream. It connects on first use.
func Open(config Config) (*Log, error) {
	if !validStream.MatchString(config.Stream) {
		return nil, errs.Invalid("%q is not a Kinesis stream name, which has 1 to 128 letters, digits, dots, underscores or hyphens", config.Stream)
	}
	settings, err := awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithDefaultRegion(defaultRegion))
	if err != nil {
		return nil, errs.Invalid("cannot read the AWS configuration: %v", err)
	}
	endpoint := config.Endpoint
	if endpoint != "" {
		if !strings.Contains(endpoint, "://") {
			endpoint = "https://" + endpoint
		}
		parsed, err := url.Parse(endpoint)
		if err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
			return nil, errs.Invalid("ioConfig.endpoint must be a host such as kinesis.us-east-1.amazonaws.com, or an HTTP URL")
		}
		if region := regionOfEndpoint.FindStringSubmatch(parsed.Host); region != nil {
			settings.Region = region[1]
		}
	}
	if config.RoleARN != "" {
		settings.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(settings), config.RoleARN, func(o *stscreds.AssumeRoleOptions) {
			if config.ExternalID != "" {
				o.ExternalID = &config.ExternalID
			}
		}))
	}
	l := &Log{name: config.Stream, cursors: map[stream.Partition]cursor{}}
	l.client = kinesis.NewFromConfig(settings, func(o *kinesis.Options) {
		if endpoint != "" {
			o.BaseEndpoint, o.HTTPClient = &endpoint, external.Client
		}
	})
	l.open, l.markClosed = context.WithCancel(context.Background())
	return l, nil
}

// Close implements stream.Log.
func (l *Log) Close() error {
	l.markClosed()
	return nil
}

// call makes one request, which the SDK repeats a few times if it fails in a way that may pass.
func call[In, Out any](ctx context.Context, l *Log, action string, request func(context.Context, *In, ...func(*kinesis.Options)) (*Out, error), in *In) (*Out, error) {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	defer context.AfterFunc(l.open, cancel)()
	out, err := request(limited, in)
	if err == nil || ctx.Err() != nil {
		return out, ctx.Err()
	}
	kind := errs.Unavailable
	if _, absent := errors.AsType[*types.ResourceNotFoundException](err); absent {
		kind = errs.NotFound
	}
	return nil, errs.New(kind, "%s of %s: %w", action, l, err)
}

func (l *Log) String() string { return "Kinesis stream " + l.name }

// Partitions implements stream.Log. Shards that have ended are listed until their records expire.
func (l *Log) Partitions(ctx context.Context) ([]stream.Partition, error) {
	parents := map[stream.Partition][]stream.Partition{}
	for request := (&kinesis.ListShardsInput{StreamName: &l.name}); ; {
		page, err := call(ctx, l, "list the shards", l.client.ListShards, request)
		if err != nil {
			return nil, err
		}
		for _, shard := range page.Shards {
			var own []stream.Partition
			for _, id := range []*string{shard.ParentShardId, shard.AdjacentParentShardId} {
				if id != nil {
					own = append(own, stream.Partition(*id))
				}
			}
			parents[stream.Partition(aws.ToString(shard.ShardId))] = own
		}
		if page.NextToken == nil {
			l.mu.Lock()
			l.parents = parents
			l.mu.Unlock()
			return slices.Sorted(maps.Keys(parents)), nil
		}
		request = &kinesis.ListShardsInput{NextToken: page.NextToken}
	}
}

// Parents implements stream.Lineage.
func (l *Log) Parents(partition stream.Partition) []stream.Partition {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.parents[partition]
}

// Bounds implements stream.Log. It asks nothing, except of a shard that was found to be gone.
func (l *Log) Bounds(_ context.Context, partition stream.Partition) (stream.Bounds, error) {
	if l.cursorOf(partition).gone {
		return stream.Bounds{EarliestToken: stream.Ended, LatestToken: stream.Ended}, nil
	}
	return stream.Bounds{EarliestToken: oldestToken, LatestToken: timePrefix + strconv.FormatInt(time.Now().UnixMilli(), 10)}, nil
}

// ParsePosition reads where a user wants a shard to be read from: after a sequence number, TRIM_HORIZON, or EOS.
func ParsePosition(text string) (stream.Position, error) {
	if text != oldestToken && text != stream.Ended && !validSequence.MatchString(text) {
		return stream.Position{}, errs.Invalid("[%s] is not a sequence number, %s or %s", text, oldestToken, stream.Ended)
	}
	return stream.Position{Token: text}, nil
}

func compareSequences(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
