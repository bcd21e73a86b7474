# These need an adapter, such as prometheus-adapter, that offers Ogham's metrics to Kubernetes.
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: ogham-broker}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: ogham-broker}
  minReplicas: 2
  maxReplicas: 10
  behavior:
    scaleDown: {stabilizationWindowSeconds: 900, policies: [{type: Pods, value: 1, periodSeconds: 600}]}
  metrics:
    - type: Pods
      pods:
        metric: {name: ogham_queries_running}
        target: {type: AverageValue, averageValue: "8"}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: ogham-historical}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: ogham-historical}
  minReplicas: 2
  maxReplicas: 50
  behavior:
    scaleDown: {stabilizationWindowSeconds: 900, policies: [{type: Pods, value: 1, periodSeconds: 600}]}
  metrics:
    - type: Pods
      pods:
        metric: {name: ogham_cache_fill_ratio}
        target: {type: AverageValue, averageValue: "800m"}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: ogham-middlemanager}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: ogham-middlemanager}
  minReplicas: 2
  maxReplicas: 20
  behavior:
    scaleDown: {stabilizationWindowSeconds: 900, policies: [{type: Pods, value: 1, periodSeconds: 600}]}
  metrics:
    - type: External
      external:
        metric: {name: ogham_stream_lag_records}
        target: {type: AverageValue, averageValue: "100k"}
