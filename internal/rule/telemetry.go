package rule

import (
	"cmp"
	"context"
	"fmt"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/command"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

// The entities that OpenTelemetry's semantic conventions name.
const (
	service   = `('service', service)`
	host      = `('host', resource."host.name")`
	container = `('container', COALESCE(resource."container.id", resource."container.name"))`
	pod       = `('pod', COALESCE(resource."k8s.namespace.name" || '/', '') || resource."k8s.pod.name")`

	databaseSystem = `COALESCE(attributes."db.system.name", attributes."db.system")`
	peerAddress    = `COALESCE(attributes."server.address", attributes."net.peer.name")`
	everySignal    = ` ON LIKE 'otel\_%' `
)

var telemetryRules = []string{
	`otel_services` + everySignal + `ENTITY ` + service + ` SET version = resource."service.version", namespace = resource."service.namespace",
		environment = COALESCE(resource."deployment.environment.name", resource."deployment.environment"), language = resource."telemetry.sdk.language"`,
	`otel_hosts` + everySignal + `ENTITY ` + host + ` SET os = resource."os.type", arch = resource."host.arch", cloud = resource."cloud.provider", region = resource."cloud.region"`,
	`otel_containers` + everySignal + `ENTITY ` + container + ` SET name = resource."container.name", image = resource."container.image.name"`,
	`otel_pods` + everySignal + `ENTITY ` + pod + ` SET cluster = resource."k8s.cluster.name", deployment = resource."k8s.deployment.name", node = resource."k8s.node.name"`,
	`otel_service_hosts` + everySignal + `RELATIONSHIP ` + service + ` 'runs on' ` + host,
	`otel_service_containers` + everySignal + `RELATIONSHIP ` + service + ` 'runs on' ` + container,
	`otel_service_pods` + everySignal + `RELATIONSHIP ` + service + ` 'runs on' ` + pod,
	`otel_pod_hosts` + everySignal + `RELATIONSHIP ` + pod + ` 'runs on' ('host', resource."k8s.node.name")`,
	`otel_calls ON otel_spans RELATIONSHIP PARENT ` + service + ` 'calls' ` + service,
	`otel_database_calls ON otel_spans RELATIONSHIP ` + service + ` 'calls'
		('database', ` + databaseSystem + ` || COALESCE('/' || COALESCE(attributes."db.namespace", attributes."db.name", ` + peerAddress + `), '')) WHERE kind = 'client'`,
	`otel_peer_calls ON otel_spans RELATIONSHIP ` + service + ` 'calls'
		(CASE WHEN attributes."peer.service" IS NULL THEN 'peer' ELSE 'service' END, COALESCE(attributes."peer.service", ` + peerAddress + `))
		WHERE kind IN ('client', 'producer') AND ` + databaseSystem + ` IS NULL`,
}

func (c Commands) telemetry(ctx context.Context, who access.Principal, given *sql.TelemetryRules) (command.Rows, error) {
	var defaults []*sql.CreateRule
	for _, text := range telemetryRules {
		create, err := pipeline.ParseRule("CREATE RULE " + text)
		if err != nil {
			return nil, err
		}
		defaults = append(defaults, create)
	}
	if !given.Drop {
		return command.Did(fmt.Sprintf("created %d rules, which fill %s and %s", len(defaults), entities.name, relationships.name)),
			c.add(ctx, who, given.OrReplace, defaults...)
	}
	return command.Did("dropped the telemetry rules"), c.Book.catalog.Edit(ctx, func(e metadata.Edit) (err error) {
		for _, create := range defaults {
			if r := rules.Get(e.Before, who.Tenant, create.Name); r != nil && r.Action.Observes() {
				err = cmp.Or(err, put(e, who.Tenant, r.Name, nil))
			}
		}
		return err
	})
}
