#!/usr/bin/env bash
# Usage: with-server.sh COMMAND...
# Runs a command with OGHAM_URL naming a new server on a temporary folder. It builds one unless OGHAM_BINARY is set.
set -euo pipefail
scratch=$(mktemp -d)
server=
trap '[ -z "$server" ] || { kill "$server" && wait "$server"; } || true; rm -rf "$scratch"' EXIT
binary=${OGHAM_BINARY:-$scratch/ogham}
[ -n "${OGHAM_BINARY:-}" ] || go build -C "$(dirname "$0")/.." -o "$binary" ./cmd/ogham
mkfifo "$scratch/out"
"$binary" serve --data "$scratch/data" --listen 127.0.0.1:0 --log-level warn >"$scratch/out" &
server=$!
read -r ready <"$scratch/out"
OGHAM_URL=$(grep -o 'http://[0-9.:]*' <<<"$ready") "$@"
