ogham sql 'CREATE TELEMETRY RULES'
until ogham sql 'SELECT COUNT(*) FROM entity_relationships'; do sleep 0.2; done
