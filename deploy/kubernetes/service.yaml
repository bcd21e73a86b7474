# The one address that clients need. Any broker passes a request to its tenant's cell.
apiVersion: v1
kind: Service
metadata: {name: ogham}
spec:
  selector: {app: ogham, role: broker}
  sessionAffinity: ClientIP # a JDBC connection stays on one broker
  ports:
    - {name: http, port: 8888, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: ogham}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: ogham}}
