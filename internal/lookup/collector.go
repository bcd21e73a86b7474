package lookup

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// collector gathers entries, up to the size that a lookup may have.
type collector struct {
	entries   map[string]string
	sizeBytes int64
}

// newCollector starts with a copy of some entries.
func newCollector(entries map[string]string) *collector {
	c := &collector{entries: make(map[string]string, len(entries))}
	for key, value := range entries {
		c.entries[key], c.sizeBytes = value, c.sizeBytes+metadata.EntryBytes(key, value)
	}
	return c
}

func (c *collector) remove(key string) {
	if old, found := c.entries[key]; found {
		c.sizeBytes -= metadata.EntryBytes(key, old)
		delete(c.entries, key)
	}
}

// put copies an entry in. Of two with one key the last counts.
func (c *collector) put(key, value string) error {
	if !utf8.ValidString(key) || !utf8.ValidString(value) {
		return errs.Invalid("the entry with the key %.40q is not UTF-8 text", key)
	}
	c.remove(key)
	if c.sizeBytes += metadata.EntryBytes(key, value); c.sizeBytes > metadata.MaxLookupBytes {
		return errs.New(errs.ResourceLimit, "it is larger than %d MB: load it as a table, and join that", metadata.MaxLookupBytes>>20)
	}
	c.entries[strings.Clone(key)] = strings.Clone(value)
	return nil
}

func (c *collector) putObject(object map[string]json.RawMessage) error {
	for key, raw := range object {
		if isCompound(raw) {
			return errs.Invalid("it maps [%s] to something other than text", key)
		}
		if value, present := scalarText(raw); present {
			if err := c.put(key, value); err != nil {
				return err
			}
		}
	}
	return nil
}
