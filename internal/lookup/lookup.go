// Package lookup fills lookups from files, URLs, databases and Kafka topics.
//
// A lookup's entries always live in the catalog. Its first copy is read when it is submitted, and from then on
// the leading coordinator alone reads the source and commits each change. So every role sees the same entries at
// the same commit, a lookup is never empty for want of loading, and the last good copy outlives any restart.
package lookup

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/ogham-db/ogham/internal/bug"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/metadata"
)

// loadTimeout bounds one reading of a source.
const loadTimeout = 5 * time.Minute

// contents is a source's entries, and a mark by which to tell later whether, or how far, they have changed.
type contents struct {
	entries map[string]string
	mark    string
}

// loader reads one source. One goroutine uses it at a time.
type loader interface {
	// load returns the present contents, which may be the given ones. It does not change those.
	// Their entries are nil the first time.
	load(ctx context.Context, last contents) (contents, error)
	close()
}

// factoryJSON is Druid's lookupExtractorFactory.
type factoryJSON struct {
	Type                  string
	Injective, IsOneToOne spec.Bool

	Map map[string]json.RawMessage

	ExtractionNamespace struct {
		Type       string
		PollPeriod json.RawMessage
		fileJSON
		tableJSON
	}

	KafkaTopic      string
	KafkaProperties spec.Settings
}

func parseFactory(text json.RawMessage) (*factoryJSON, error) {
	var factory factoryJSON
	if err := json.Unmarshal(text, &factory); err != nil {
		return nil, errs.Invalid("its lookupExtractorFactory is missing or not valid: %w", err)
	}
	return &factory, nil
}

// open returns the loader, and how long to wait between readings: zero for ever.
func (j *factoryJSON) open() (_ loader, period time.Duration, err error) {
	namespace := &j.ExtractionNamespace
	switch {
	case j.Type == "kafka":
		l, err := newTopicLoader(j.KafkaTopic, j.KafkaProperties)
		return l, topicPollPeriod, err
	case j.Type != "cachedNamespace":
		return nil, 0, errs.New(errs.Unsupported, "a lookupExtractorFactory of type [%s] is not supported: use map, cachedNamespace or kafka", j.Type)
	}
	if period, err = parsePeriod(namespace.PollPeriod); err != nil {
		return nil, 0, err
	}
	switch namespace.Type {
	case "uri":
		l, err := newFileLoader(namespace.fileJSON)
		return l, period, err
	case "jdbc":
		l, err := newTableLoader(namespace.tableJSON)
		return l, period, err
	}
	return nil, 0, errs.New(errs.Unsupported, "an extractionNamespace of type [%s] is not supported: use uri or jdbc", namespace.Type)
}

// parsePeriod reads an ISO period, or milliseconds.
func parsePeriod(raw json.RawMessage) (time.Duration, error) {
	const longestMillis = 3650 * chrono.Day
	var millis int64
	if len(raw) > 0 && json.Unmarshal(raw, &millis) != nil {
		var period chrono.Period
		if err := json.Unmarshal(raw, &period); err != nil {
			return 0, errs.Invalid("pollPeriod: %w", err)
		}
		millis = period.Add(0, 1, nil)
	}
	if millis < 0 {
		return 0, errs.Invalid("pollPeriod cannot be negative")
	}
	return time.Duration(min(millis, longestMillis)) * time.Millisecond, nil
}

// Definition is a lookup as Druid's API takes it.
type Definition struct {
	Version                json.RawMessage
	LookupExtractorFactory json.RawMessage
}

// Resolve makes a lookup that is ready for the catalog, reading its source if it has one.
func (d Definition) Resolve(ctx context.Context, tier, name string) (*metadata.Lookup, error) {
	lookup := &metadata.Lookup{Name: name, Tier: tier}
	lookup.Version, _ = scalarText(d.Version)
	if err := d.fill(ctx, lookup); err != nil {
		return nil, errs.New(errs.KindOf(err), "the lookup [%s]: %w", name, err)
	}
	return lookup, nil
}

func (d Definition) fill(ctx context.Context, lookup *metadata.Lookup) error {
	factory, err := parseFactory(d.LookupExtractorFactory)
	if err != nil {
		return err
	}
	if lookup.Injective = bool(factory.Injective || factory.IsOneToOne); factory.Type == "map" {
		if factory.Map == nil {
			return errs.Invalid("it has no map")
		}
		entries := newCollector(nil)
		lookup.Entries = entries.entries
		return entries.putObject(factory.Map)
	}
	source, _, err := factory.open()
	if err != nil {
		return err
	}
	defer source.close()
	loaded, err := loadOnce(ctx, source, contents{})
	lookup.Factory, lookup.Entries, lookup.Mark, lookup.LoadedMillis = d.LookupExtractorFactory, loaded.entries, loaded.mark, time.Now().UnixMilli()
	return err
}

func loadOnce(ctx context.Context, source loader, last contents) (loaded contents, err error) {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	defer bug.Catch(&err, "reading it")
	return source.load(ctx, last)
}

// scalarText reads a string or, as Druid does, takes a number or boolean as it was written.
func scalarText(raw json.RawMessage) (text string, present bool) {
	if json.Unmarshal(raw, &text) != nil {
		text = string(raw)
	}
	return text, len(raw) > 0 && string(raw) != "null"
}

func isCompound(raw json.RawMessage) bool { return strings.ContainsAny(string(raw[:1]), "{[") }
