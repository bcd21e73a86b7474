#!/usr/bin/env bash
# Usage: run.sh [--superset]
# Tests real pydruid and the OpenTelemetry SDK, or with the flag Superset (a 700 MB install), against new servers. Needs Python 3.11.
set -euo pipefail
cd "$(dirname "$0")"
packages=('pydruid==0.6.9' 'sqlalchemy==1.4.54')
checks=(check_pydruid.py check_opentelemetry.py)
if [ "${1:-}" = --superset ]; then
  # Superset forgets to ask for cachetools, and fails to start with a later flask-caching.
  packages+=('apache-superset==6.1.0' 'cachetools==6.2.1' 'flask-caching==2.3.1')
  checks=(check_superset.py)
else
  packages+=('opentelemetry-sdk==1.46.2' 'opentelemetry-exporter-otlp-proto-http==1.46.2')
fi
venv=${XDG_CACHE_HOME:-$HOME/.cache}/ogham/clients-$(cksum <<<"${packages[*]}" | cut -d' ' -f1)
if [ ! -e "$venv/.done" ]; then
  python3 -m venv "$venv"
  "$venv/bin/pip" install -q --disable-pip-version-check uv
  "$venv/bin/uv" pip install -q --python "$venv/bin/python" "${packages[@]}"
  touch "$venv/.done"
fi
for check in "${checks[@]}"; do
  ../with-server.sh "$venv/bin/python" -B -W ignore "$check"
done
