# A further cell. Copy this folder for each, change the name in all three places, and add it to ../kustomization.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../cell]
nameSuffix: -east
labels:
  - {pairs: {cell: east}, includeSelectors: true}
patches:
  - target: {kind: HorizontalPodAutoscaler}
    patch: |-
      - {op: replace, path: /spec/metrics/0/external/metric/selector/matchLabels/cell, value: east}
