#!/usr/bin/env bash
# Usage: run.sh [URL]
# Tests JDBC with the real Avatica driver. Needs Maven and a JDK 17.
# Without a URL it starts its own server. With one it adds the table jdbc_check, and sends OGHAM_TOKEN if that is set.
set -euo pipefail
cd "$(dirname "$0")"
version=${AVATICA_VERSION:-1.27.0}
jars=${XDG_CACHE_HOME:-$HOME/.cache}/ogham/avatica
jar=$jars/avatica-$version.jar
[ -e "$jar" ] || mvn -B -q dependency:copy -Dartifact="org.apache.calcite.avatica:avatica:$version" -DoutputDirectory="$jars"
check=(java -Dfile.encoding=UTF-8 -Duser.timezone=UTC -cp "$jar" Check.java)
if [ $# -gt 0 ]; then
  OGHAM_URL=$1 "${check[@]}"
else
  OGHAM_ADMIN_TOKEN=jdbc-check OGHAM_TOKEN=jdbc-check ../with-server.sh "${check[@]}"
fi
