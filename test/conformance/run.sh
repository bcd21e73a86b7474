#!/usr/bin/env bash
# Compares a running server's answers with Druid's, and fails if a suite passes fewer cases than floors.tsv says.
# The runners and their cases are in ../shared; the server must see that folder at the same path, and gets their tables.
#
#   test/conformance/run.sh URL [SUITE...]
set -euo pipefail
url=${1:?usage: $0 URL [SUITE...]}
shift
here=$(cd "$(dirname "$0")" && pwd)
runners=$here/../../../shared/conformance
if [ ! -x "$runners/public.py" ]; then
  echo "SKIPPED: the conformance suites need ../shared/conformance"
  exit 0
fi
export PYTHONDONTWRITEBYTECODE=1
output=$(mktemp)
trap 'rm -f "$output"' EXIT

passed=0 failed=0 differing=0 status=0 ran=0
while IFS=$'\t' read -r -u 3 runner suite floor; do
  if [[ $runner == "#"* || ($# -gt 0 && " $* " != *" $suite "*) ]]; then
    continue
  fi
  options=(--min 0)
  if [ "$runner" = public ]; then
    options+=(--expect-failures "$here/expected-failures.tsv")
  fi
  echo "== $suite"
  if ! "$runners/$runner.py" --url "$url" "$suite" "${options[@]}" >"$output" ||
    ! [[ $(tail -n 1 "$output") =~ ^([0-9]+)\ passed,\ ([0-9]+)\ failed$ ]]; then
    cat "$output"
    echo "$suite did not run to its end" >&2
    exit 2
  fi
  suite_passed=${BASH_REMATCH[1]} suite_failed=${BASH_REMATCH[2]}
  sed '$d' "$output"
  ran=$((ran + 1)) passed=$((passed + suite_passed)) failed=$((failed + suite_failed))
  differing=$((differing + $(sed -n 's/^\([0-9]*\) differs on purpose,.*/\1/p' "$output") + 0))
  if [ "$suite_passed" -lt "$floor" ]; then
    echo "FAILED: $suite has $suite_passed right answers, below its floor of $floor"
    status=1
  elif [ "$suite_passed" -gt "$floor" ]; then
    echo "$suite has $suite_passed right answers: raise its floor in floors.tsv"
  fi
done 3<"$here/floors.tsv"

if [ "$ran" -eq 0 ] || [[ $# -gt 0 && $ran -ne $# ]]; then
  echo "the suites are:" $(grep -v '^#' "$here/floors.tsv" | cut -f 2) >&2
  exit 2
fi
echo "$differing more differ from Druid on purpose: see expected-failures.tsv"
if [ "$status" -ne 0 ] && [ "$failed" -eq 0 ]; then
  exit 1 # cases went missing, so the usual last line would look like success
fi
echo "$passed passed, $failed failed"
[ "$status" -eq 0 ] && [ "$failed" -eq 0 ]
