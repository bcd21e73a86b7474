# A cluster with every role and service. See docs/cluster.md.
name: ogham

x-role: &role
  build: .
  restart: unless-stopped
  stop_grace_period: 2m
  environment:
    OGHAM_CATALOG: postgres://ogham@postgres:5432/ogham
    PGPASSWORD: &password ${OGHAM_SERVICE_PASSWORD:?put a password for PostgreSQL and S3 in .env}
    OGHAM_ZOOKEEPER: zookeeper:2181
    OGHAM_KAFKA: kafka:9092
    OGHAM_DEEP_STORAGE: s3://ogham?endpoint=http://s3:9000&region=us-east-1&use_path_style=true
    AWS_ACCESS_KEY_ID: ogham
    AWS_SECRET_ACCESS_KEY: *password
    AWS_EC2_METADATA_DISABLED: "true"
    OGHAM_CLUSTER_SECRET: ${OGHAM_CLUSTER_SECRET:?put a secret of 16 or more characters in .env}
    OGHAM_ADMIN_TOKEN: ${OGHAM_TOKEN:?put the admin token in .env}
    OGHAM_MEMORY: ${OGHAM_MEMORY:-2GiB}
  depends_on:
    postgres: {condition: service_healthy}
    zookeeper: {condition: service_started}
    kafka: {condition: service_healthy}
    s3: {condition: service_healthy}

services:
  broker:
    <<: *role
    command: [serve, --roles, broker]
    ports: ["127.0.0.1:8888:8888"]
  coordinator:
    <<: *role
    command: [serve, --roles, coordinator]
  overlord:
    <<: *role
    command: [serve, --roles, overlord]
  historical:
    <<: *role
    command: [serve, --roles, historical]
    scale: 2
  middlemanager:
    <<: *role
    command: [serve, --roles, middlemanager]
    scale: 2

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: ogham
      POSTGRES_PASSWORD: *password
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, ogham]
      interval: 2s
      retries: 60
  zookeeper:
    image: zookeeper:3.9
    restart: unless-stopped
  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:9092"]
      interval: 10s
      retries: 30
  s3:
    image: quay.io/minio/minio:RELEASE.2025-09-07T16-13-09Z
    restart: unless-stopped
    entrypoint: [sh, -c, "mkdir -p /data/ogham && exec minio server /data"]
    environment:
      MINIO_ROOT_USER: ogham
      MINIO_ROOT_PASSWORD: *password
      MINIO_BROWSER: "off"
    volumes: ["s3:/data"]
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 2s
      retries: 60

volumes:
  postgres:
  kafka:
  s3:
