# The one address that clients need.
apiVersion: v1
kind: Service
metadata: {name: ogham}
spec:
  selector: {app: ogham, role: broker}
  sessionAffinity: ClientIP # a query is cancelled on the broker that runs it
  ports:
    - {name: http, port: 8888, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: ogham}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: ogham}}
