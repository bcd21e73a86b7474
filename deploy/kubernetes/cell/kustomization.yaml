# The default cell, from which others are made.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [roles.yaml, service.yaml, autoscalers.yaml]
labels:
  - {pairs: {cell: default}, includeSelectors: true}
