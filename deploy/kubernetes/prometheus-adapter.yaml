# Values for prometheus-adapter's Helm chart, which offer Ogham's wanted counts to the autoscalers.
# Scrape the overlords' /metrics with a key that has the role monitor, and with honor_labels: true,
# so that the pods' own labels do not replace cell and role.
rules:
  external:
    - seriesQuery: ogham_wanted_replicas{namespace!=""}
      resources:
        overrides:
          namespace: {resource: namespace}
      metricsQuery: max by (cell, role, tier) (<<.Series>>{<<.LabelMatchers>>})
