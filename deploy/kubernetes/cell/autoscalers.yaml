# Ogham decides the counts, and holds them steady; these only carry them out, within limits that are yours to set.
# They need Prometheus to scrape the overlords, and an adapter such as that of ../prometheus-adapter.yaml.
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: ogham-broker}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: ogham-broker}
  minReplicas: 2
  maxReplicas: 20
  behavior:
    scaleDown: {stabilizationWindowSeconds: 60, policies: [{type: Percent, value: 25, periodSeconds: 120}]}
  metrics:
    - type: External
      external:
        metric: {name: ogham_wanted_replicas, selector: {matchLabels: {cell: default, role: broker}}}
        target: {type: AverageValue, averageValue: "1"}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: ogham-historical}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: ogham-historical}
  minReplicas: 2
  maxReplicas: 50
  behavior:
    scaleDown: {stabilizationWindowSeconds: 60, policies: [{type: Pods, value: 1, periodSeconds: 600}]}
  metrics:
    - type: External
      external:
        metric: {name: ogham_wanted_replicas, selector: {matchLabels: {cell: default, role: historical}}}
        target: {type: AverageValue, averageValue: "1"}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: ogham-middlemanager}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: ogham-middlemanager}
  minReplicas: 2
  maxReplicas: 50
  behavior:
    scaleDown: {stabilizationWindowSeconds: 60, policies: [{type: Percent, value: 25, periodSeconds: 120}]}
  metrics:
    - type: External
      external:
        metric: {name: ogham_wanted_replicas, selector: {matchLabels: {cell: default, role: middleManager}}}
        target: {type: AverageValue, averageValue: "1"}
