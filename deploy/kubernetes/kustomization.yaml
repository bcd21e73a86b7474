# Every role, on PostgreSQL, ZooKeeper, Kafka and a bucket that you provide. See docs/cluster.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [masters.yaml, service.yaml, cell] # add east for a second cell
images:
  - {name: ogham, newName: registry.example/ogham, newTag: latest}
configMapGenerator:
  - name: ogham
    literals:
      - OGHAM_ZOOKEEPER=zookeeper:2181
      - OGHAM_KAFKA=kafka:9092
      - OGHAM_DEEP_STORAGE=s3://ogham?region=us-east-1
      - OGHAM_CACHE_SIZE=40GiB
      - OGHAM_LOG_FORMAT=json
patches:
  - {path: common.yaml, target: {kind: Deployment}}
