#!/usr/bin/env bash
# Usage: with-server.sh COMMAND...
# Runs a command with OGHAM_URL naming a new server on a temporary folder. It builds one unless OGHAM_BINARY is set.
# It fails if the server logs an error, which a command that accepts refusals would take for one.
set -euo pipefail
scratch=$(mktemp -d)
server=
trap '[ -z "$server" ] || { kill "$server" && wait "$server"; } || true; rm -rf "$scratch"' EXIT
binary=${OGHAM_BINARY:-$scratch/ogham}
[ -n "${OGHAM_BINARY:-}" ] || go build -C "$(dirname "$0")/.." -o "$binary" ./cmd/ogham
mkfifo "$scratch/out"
"$binary" serve --data "$scratch/data" --listen 127.0.0.1:0 --log-level warn >"$scratch/out" 2> >(tee "$scratch/log" >&2) &
server=$!
read -r ready <"$scratch/out"
OGHAM_URL=$(grep -o 'http://[0-9.:]*' <<<"$ready") "$@"
if grep -q level=ERROR "$scratch/log"; then
  echo "FAILED: the server logged an error of its own" >&2
  exit 1
fi
