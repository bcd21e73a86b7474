#!/usr/bin/env bash
# Tests the sketches against the Java libraries that Druid 33 uses. Needs Maven and a JDK 17.
# With --fixtures, first rewrites testdata/java.txt, which the tests read when Java is absent.
set -euo pipefail
cd "$(dirname "$0")"
jars=${XDG_CACHE_HOME:-$HOME/.cache}/ogham/datasketches
if [ ! -e "$jars/.done" ]; then
  for artifact in org.apache.datasketches:datasketches-java:4.2.0 org.apache.datasketches:datasketches-memory:2.2.0 \
    org.apache.druid:druid-processing:33.0.0 com.google.guava:guava:32.0.1-jre; do
    mvn -B -q dependency:copy -Dartifact="$artifact" -DoutputDirectory="$jars"
  done
  touch "$jars/.done"
fi
export OGHAM_DATASKETCHES_CLASSPATH="$jars/*"
if [ "${1:-}" = --fixtures ]; then
  { java -cp "$OGHAM_DATASKETCHES_CLASSPATH" Interop.java write 4 0 1 5 20000
    java -cp "$OGHAM_DATASKETCHES_CLASSPATH" Interop.java write 8 12; } >testdata/java.txt
fi
go test -count=1 .
