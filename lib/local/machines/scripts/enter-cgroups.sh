# Usage: enter-cgroups.sh CGROUP... -- COMMAND...
set -eu
while [ "$1" != -- ]; do
  echo $$ >"$1/cgroup.procs"
  shift
done
shift
exec "$@"
