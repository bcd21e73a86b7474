# What differs between a cell's roles; ../common.yaml has the rest. The autoscalers set their replicas.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ogham-broker}
spec:
  selector: {matchLabels: {app: ogham, role: broker}}
  template:
    metadata: {labels: {app: ogham, role: broker}}
    spec:
      containers:
        - name: ogham
          args: [serve, --roles, broker]
          resources: {requests: {cpu: "2"}, limits: {memory: 8Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ogham-historical}
spec:
  selector: {matchLabels: {app: ogham, role: historical}}
  template:
    metadata: {labels: {app: ogham, role: historical}}
    spec:
      containers:
        - name: ogham
          args: [serve, --roles, historical]
          resources: {requests: {cpu: "4"}, limits: {memory: 16Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ogham-middlemanager}
spec:
  selector: {matchLabels: {app: ogham, role: middlemanager}}
  template:
    metadata: {labels: {app: ogham, role: middlemanager}}
    spec:
      containers:
        - name: ogham
          args: [serve, --roles, middlemanager]
          resources: {requests: {cpu: "2"}, limits: {memory: 8Gi}}
