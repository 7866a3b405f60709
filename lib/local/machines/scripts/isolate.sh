# Usage: isolate.sh outside RECORD BRIDGE_ADDRESS COMMAND...
set -eu
stage=$1 record=$2 address=$3
shift 3
system() { PATH=/usr/sbin:/usr/bin "$@"; }

if [ "$stage" = outside ]; then
  # Descriptor 9 keeps the host's network within reach of the binary cache.
  exec /usr/bin/unshare --net --mount --pid --fork --mount-proc --kill-child \
    /bin/sh "$0" inside "$record" "$address" "$@" 9</proc/self/ns/net
fi

system ip -batch - <<COMMANDS
link set lo up
link add juju0 address 02:00:00:00:00:01 type bridge
address add $address/24 dev juju0
link set juju0 up
COMMANDS
# This namespace routes between the machines' pod ranges, and has no route to anywhere else.
echo 1 >/proc/sys/net/ipv4/ip_forward
for link in all juju0; do echo 0 >"/proc/sys/net/ipv4/conf/$link/send_redirects"; done

# Nothing starts that a teardown could not find.
tries=0
until [ -e "$record" ]; do
  [ $((tries += 1)) -le 500 ] || exit 1
  system sleep 0.02
done

# This shell stays as PID 1, to reap orphans.
(exec "$@" 9<&-)
exit
