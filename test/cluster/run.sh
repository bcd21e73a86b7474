#!/usr/bin/env bash
# Breaks a cluster of real processes while it ingests and answers, on services of its own.
#
#   test/cluster/run.sh quick|full [FLAG OF GO TEST...]
#
# quick draws one fault of each kind from OGHAM_TEST_SEED; full tries each on every role, and every conformance suite.
# OGHAM_TEST_PROGRAMS may name a folder in which cmd/... is already built. The servers' logs stay in $SERVICES_DIR/runs.
set -euo pipefail
cd "$(dirname "$0")/../.."
[[ ${1:-} =~ ^(quick|full)$ ]] || { sed -n '2,7s/^# \{0,1\}//p' "$0" >&2; exit 2; }
export OGHAM_TEST_FAULTS=$1 SERVICES_DIR=${SERVICES_DIR:-/var/tmp/ogham-fault-services-$(id -u)} SERVICES_PORT=${SERVICES_PORT:-15600}
shift
trap 'deploy/local/services stop' EXIT
deploy/local/services start
eval "$(deploy/local/services env | grep -E 'OGHAM_TEST_|AWS_')"
rm -rf "$SERVICES_DIR/runs"
if [ -z "${OGHAM_TEST_PROGRAMS:-}" ]; then
  export OGHAM_TEST_PROGRAMS=$SERVICES_DIR/programs
  go build -ldflags='-s -w' -o "$OGHAM_TEST_PROGRAMS/" ./cmd/...
fi
go test -count=1 -timeout=2h -v ./test/cluster "$@"
