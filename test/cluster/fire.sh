#!/usr/bin/env bash
# Puts a cluster of real processes under random, overlapping faults, and checks every answer.
#
#   test/cluster/fire.sh short|long|planted|outages [FLAG OF THE TEST, such as -test.run...]
#
# short deals 12 faults, one of each kind, and long OGHAM_TEST_FIRE (500), drawn from OGHAM_TEST_SEED.
# planted shows that bugs put into the servers on purpose are caught.
# outages reports what works while each service is away.
# It needs root on x86-64 Linux, and iproute2. All runs in namespaces of its own, so it touches no network of the
# machine's, and leaves no process behind. The servers' logs stay in $SERVICES_DIR/runs.
set -euo pipefail
cd "$(dirname "$0")/../.."
export SERVICES_DIR=${SERVICES_DIR:-/var/tmp/ogham-fault-services-$(id -u)} SERVICES_HOSTS="10.77.1.2 10.77.2.2 10.77.3.2 10.77.4.2"
export OGHAM_TEST_PROGRAMS=$SERVICES_DIR/fire OGHAM_TEST_FIRE=${OGHAM_TEST_FIRE:-500} NO_PROXY='*'
case ${1:-} in
short) test=TestAClusterUnderFire OGHAM_TEST_FIRE=12 ;;
long) test=TestAClusterUnderFire ;;
planted) test=TestPlantedBugsAreCaught ;;
outages) test=TestEachOutage ;;
*) sed -n '2,10s/^# \{0,1\}//p' "$0" >&2; exit 2 ;;
esac
shift
apart=(unshare --net --pid --fork --kill-child --mount-proc)
if [ "$(uname -sm)" != "Linux x86_64" ] || ! "${apart[@]}" ip link add type veth; then
  echo "SKIPPED: this needs network namespaces, which root can make on x86-64 Linux with iproute2"
  exit 0
fi
deploy/local/services erase
deploy/local/services install
eval "$(deploy/local/services env | grep -E 'OGHAM_TEST_|AWS_')"
rm -rf "$SERVICES_DIR/runs"
go test -c -o "$OGHAM_TEST_PROGRAMS/" ./test/cluster
cd test/cluster
# The shell stays as the first process, to collect those whose parents have ended. "ip netns" keeps its names in /run.
# shellcheck disable=SC2016
"${apart[@]}" bash -c 'mount -t tmpfs none /run && "$@"; exit $?' bash "$OGHAM_TEST_PROGRAMS/cluster.test" -test.v -test.timeout=2h -test.run "$test" "$@"
