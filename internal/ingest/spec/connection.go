package spec

import (
	"maps"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// HiddenValue stands for a secret in a spec that is shown.
const HiddenValue = "(hidden)"

// StreamConnection says which stream a supervisor reads, and how to reach it.
type StreamConnection struct {
	Type      string // kafka or kinesis
	Source    string // the topic, the pattern or the stream
	IsPattern bool

	Properties                    Settings // for Kafka
	Endpoint, RoleARN, ExternalID string   // for Kinesis
}

func (c *StreamConnection) checkProperties() error {
	for name, value := range c.Properties {
		if value.text == HiddenValue {
			return errs.Invalid("consumerProperties [%s] is %s, as specs are shown: put its value back, or take it from the environment", name, HiddenValue)
		}
	}
	if c.Properties["bootstrap.servers"].IsZero() {
		return errs.Invalid("ioConfig.consumerProperties has no bootstrap.servers")
	}
	return nil
}

// RevealProperties returns the consumer properties with this process's environment filled in.
func (c *StreamConnection) RevealProperties() (map[string]any, error) {
	revealed, err := c.Properties.Reveal()
	properties := map[string]any{}
	for name, text := range revealed {
		properties[name] = text
	}
	return properties, err
}

// HideVariables rewords an error about the properties so that it cannot quote the environment.
func (c *StreamConnection) HideVariables(err error) error {
	for _, name := range slices.Sorted(maps.Keys(c.Properties)) {
		if variable := c.Properties[name].variable; variable != "" && strings.Contains(err.Error(), name) {
			return errs.New(errs.KindOf(err), "the environment variable [%s] does not hold a usable value for the consumer property %s", variable, name)
		}
	}
	return err
}
