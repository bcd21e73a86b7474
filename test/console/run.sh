#!/usr/bin/env bash
# Lints and type-checks the console, then tests it in a headless Chromium against a new server for each file.
# Usage: run.sh [FILE...]
# Needs Node.js 20 or later. It installs Chromium with apt if there is none on the PATH.
#   OGHAM_BINARY      a server to use, instead of building one
#   OGHAM_TEST_KAFKA  host:port of a Kafka to read from; without it, one test sets up a stream whose Kafka is away, and one is skipped
set -euo pipefail
cd "$(dirname "$0")"
if ! command -v chromium >/dev/null; then
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update -qq
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core
fi
npm ci --no-audit --no-fund
npm run --silent lint
npm run --silent types
npm test
if [ -z "${OGHAM_BINARY:-}" ]; then
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  export OGHAM_BINARY=$scratch/ogham
  go build -C ../.. -o "$OGHAM_BINARY" ./cmd/ogham
fi
[ $# -gt 0 ] || set -- browser*.test.js
for file; do
  OGHAM_ADMIN_TOKEN=console-test ../with-server.sh node --test "$file"
done
