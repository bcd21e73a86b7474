package kafka

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"

	"github.com/ogham-db/ogham/internal/errs"
)

const (
	defaultFetchBytes = 1 << 20
	maxFetchBytes     = 64 << 20
)

// Properties that would change who is trusted, or what is read. Unless ParseConfig understands one, it is refused.
var significantProperty = regexp.MustCompile(`^(ssl|sasl|security|config\.providers|interceptor|druid\.dynamic)(\.|$)|^(key|value)\.deserializer$`)

// Config says how to reach a cluster. Make one with ParseConfig.
type Config struct {
	brokers    []string
	clientID   string
	isolation  kafkago.IsolationLevel
	fetchBytes int32
	tls        *tls.Config
	sasl       sasl.Mechanism
}

// ParseConfig reads a supervisor spec's consumerProperties, as decoded from JSON. It ignores tuning hints,
// and refuses by name what it cannot honour. Its errors never quote a secret.
// It reads the local files that ssl.truststore.location and ssl.keystore.location name.
func ParseConfig(consumerProperties map[string]any) (Config, error) {
	p, err := newProperties(consumerProperties)
	if err != nil {
		return Config{}, err
	}
	config := Config{clientID: cmp.Or(p.take("client.id"), "ogham")}
	for _, parse := range []func(properties) error{config.parseBrokers, config.parseReading, config.parseSecurity} {
		if err := parse(p); err != nil {
			return Config{}, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if significantProperty.MatchString(name) && p[name] != "" {
			return Config{}, errs.New(errs.Unsupported, "the consumer property %s is not supported", name)
		}
	}
	return config, nil
}

func (c *Config) parseBrokers(p properties) error {
	for _, address := range splitList(p.take("bootstrap.servers")) {
		if _, rest, named := strings.Cut(address, "://"); named {
			address = rest // Kafka allows a listener's name here, and ignores it
		}
		host, port, _ := net.SplitHostPort(address)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" {
			return errs.Invalid("%q in bootstrap.servers must have the form host:port", address)
		}
		c.brokers = append(c.brokers, address)
	}
	if len(c.brokers) == 0 {
		return errs.Invalid("consumerProperties needs bootstrap.servers, such as localhost:9092")
	}
	return nil
}

func (c *Config) parseReading(p properties) error {
	isolation, err := p.choose("isolation.level", "read_committed", "read_uncommitted")
	if err != nil {
		return err
	}
	if isolation == "read_committed" {
		c.isolation = kafkago.ReadCommitted
	}
	for _, name := range []string{"key.deserializer", "value.deserializer"} {
		if _, err := p.choose(name, "org.apache.kafka.common.serialization.ByteArrayDeserializer"); err != nil {
			return err
		}
	}
	c.fetchBytes = defaultFetchBytes
	if text := p.take("max.partition.fetch.bytes"); text != "" {
		fetchBytes, err := strconv.ParseInt(text, 10, 64)
		if err != nil || fetchBytes <= 0 {
			return errs.Invalid("max.partition.fetch.bytes must be a positive whole number, not %q", text)
		}
		c.fetchBytes = int32(min(fetchBytes, maxFetchBytes))
	}
	return nil
}

// parseSecurity, like Kafka, leaves aside the settings of a layer that security.protocol does not turn on.
func (c *Config) parseSecurity(p properties) error {
	protocol, err := p.choose("security.protocol", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	if err != nil {
		return err
	}
	if !strings.HasSuffix(protocol, "SSL") {
		p.discard("ssl.")
	} else if c.tls, err = parseTLS(p); err != nil {
		return err
	}
	if !strings.HasPrefix(protocol, "SASL") {
		p.discard("sasl.")
		return nil
	}
	c.sasl, err = parseSASL(p)
	return err
}

// properties holds those that have not been read yet.
type properties map[string]string

func newProperties(decoded map[string]any) (properties, error) {
	p := properties{}
	for _, name := range slices.Sorted(maps.Keys(decoded)) {
		switch value := decoded[name].(type) {
		case nil:
		case string:
			p[name] = strings.TrimSpace(value)
		case map[string]any, []any:
			return nil, errs.New(errs.Unsupported, "the consumer property %s is not supported with an object or array as its value", name)
		default:
			text, err := json.Marshal(value)
			if err != nil {
				return nil, errs.Invalid("the consumer property %s: %w", name, err)
			}
			p[name] = string(text)
		}
	}
	return p, nil
}

func (p properties) take(name string) string {
	value := p[name]
	delete(p, name)
	return value
}

func (p properties) discard(prefix string) {
	maps.DeleteFunc(p, func(name, _ string) bool { return strings.HasPrefix(name, prefix) })
}

// choose takes a property that must be one of the choices, in any letter case. The first is the default.
func (p properties) choose(name string, choices ...string) (string, error) {
	value := cmp.Or(p.take(name), choices[0])
	for _, choice := range choices {
		if strings.EqualFold(value, choice) {
			return choice, nil
		}
	}
	return "", errs.New(errs.Unsupported, "%s %q is not supported; use %s", name, value, strings.Join(choices, " or "))
}

func splitList(list string) []string {
	return strings.Fields(strings.ReplaceAll(list, ",", " "))
}
