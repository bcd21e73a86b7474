#!/usr/bin/env bash
# Runs each fuzz target in turn: test/fuzz.sh [TIME [PATTERN [FLAGS OF go test]]], as in test/fuzz.sh 10m 'SQL|Segment'.
# Go keeps an input that fails in the package's testdata/fuzz, where `go test` runs it from then on.
set -euo pipefail
cd "$(dirname "$0")/.."
duration=${1:-1m} pattern=${2:-} status=0
while IFS=: read -r file target; do
  echo "== $target in ${file%/*}"
  go test "${file%/*}" -run '^$' -fuzz "^$target\$" -fuzztime "$duration" -fuzzminimizetime 2s "${@:3}" </dev/null || status=1
done < <(grep -rEo --include='*_test.go' '^func Fuzz\w+' . | sed 's/func //' | grep -E "$pattern" | sort)
exit $status
