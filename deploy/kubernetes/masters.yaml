# The masters, which serve all cells. common.yaml has the rest.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ogham-coordinator}
spec:
  replicas: 2
  selector: {matchLabels: {app: ogham, role: coordinator}}
  template:
    metadata: {labels: {app: ogham, role: coordinator}}
    spec:
      containers:
        - name: ogham
          args: [serve, --roles, coordinator]
          resources: {requests: {cpu: "250m"}, limits: {memory: 2Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ogham-overlord}
spec:
  replicas: 2
  selector: {matchLabels: {app: ogham, role: overlord}}
  template:
    metadata: {labels: {app: ogham, role: overlord}}
    spec:
      containers:
        - name: ogham
          args: [serve, --roles, overlord]
          resources: {requests: {cpu: "250m"}, limits: {memory: 2Gi}}
