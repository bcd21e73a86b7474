# What every role's pods have in common.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    spec:
      enableServiceLinks: false
      terminationGracePeriodSeconds: 120
      securityContext: {runAsNonRoot: true, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      volumes:
        - {name: data, emptyDir: {}}
      containers:
        - name: ogham
          image: ogham
          envFrom:
            - configMapRef: {name: ogham}
            - secretRef: {name: ogham}
          env:
            - {name: OGHAM_ADVERTISE, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: OGHAM_RACK, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: OGHAM_CELL, valueFrom: {fieldRef: {fieldPath: "metadata.labels['cell']"}}}
          ports:
            - {name: http, containerPort: 8888}
          volumeMounts:
            - {name: data, mountPath: /data}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          startupProbe: {httpGet: {path: /status/health, port: http}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /status/health, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /status/ready, port: http}, periodSeconds: 2, timeoutSeconds: 2}
          lifecycle: {preStop: {sleep: {seconds: 5}}} # until the service has stopped sending requests
