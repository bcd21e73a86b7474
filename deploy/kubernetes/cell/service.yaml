# For clients that should depend on no other cell's brokers.
apiVersion: v1
kind: Service
metadata: {name: ogham-cell}
spec:
  selector: {app: ogham, role: broker}
  sessionAffinity: ClientIP
  ports:
    - {name: http, port: 8888, targetPort: http}
