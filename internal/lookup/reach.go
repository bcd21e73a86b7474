package lookup

import "github.com/ogham-db/ogham/internal/ingest/spec"

// Reach says what loading the lookup takes. One that cannot be parsed loads nothing.
func (d Definition) Reach() spec.Reach {
	factory, err := parseFactory(d.LookupExtractorFactory)
	if err != nil || factory.Type == "map" {
		return spec.Inside
	}
	switch namespace := factory.ExtractionNamespace; {
	case factory.Type == "kafka":
		return factory.KafkaProperties.Reach()
	case namespace.Type == "jdbc":
		return namespace.ConnectorConfig.Password.Reach()
	case namespace.Type == "uri" && namespace.URIPrefix == "":
		if source, err := spec.SourceAt(namespace.URI, false); err == nil {
			return source.Reach()
		}
	}
	return spec.Server
}
