# Usage: boot.sh [SOURCE TARGET ro|rw]...
# PID 1 of a machine's new namespaces, in its directory. It builds the network and the mounts, then becomes systemd.
set -eu
umask 022

# Until the root changes, /proc is that of the controller's namespaces.
read -r pid _ </proc/self/stat
echo "$pid" >init.pid
outside() { nsenter --net=/proc/1/ns/net "$@"; }

echo "$NAME" >/proc/sys/kernel/hostname
outside ip link delete "veth$SLOT" 2>/dev/null || true
ip -batch - <<COMMANDS
link set lo up
link add eth0 address $(printf '02:00:00:00:00:%02x' "$SLOT") type veth peer name veth$SLOT netns /proc/1/ns/net
address add $ADDRESS/24 dev eth0
link set eth0 up
route add default via $GATEWAY
COMMANDS
ip link set eth0 alias "$PROVIDER_ID"
outside ip link set "veth$SLOT" master juju0 up
[ "$POD_NETWORK" = none ] || outside ip route replace "$POD_RANGE" via "$ADDRESS"

mount --bind -o ro "$SYSTEM/base/usr" base
# Relative paths, since these options cannot hold a comma or a colon.
if ! mount -t overlay -o lowerdir=hidden:base:/usr,upperdir=root/usr,workdir=work overlay root/usr; then
  echo "Keep JUJU_LOCAL_HOME on a file system that can hold an overlay, such as ext4, XFS or tmpfs." >&2
  exit 1
fi
mount --rbind root root
cd root
mount -t tmpfs -o mode=755 tmpfs run

mount -t tmpfs -o mode=755 tmpfs dev
mkdir dev/pts dev/shm
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty dev/
cp -a /dev/null dev/kmsg
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
mount -t tmpfs tmpfs dev/shm
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd

mount -t proc proc proc
mount --bind proc/sys/net proc/sys/net
mount --rbind proc/sys proc/sys
mount -o remount,bind,ro proc/sys
for path in proc/sysrq-trigger proc/irq proc/bus; do
  if [ -e $path ]; then mount --bind -o ro $path $path; fi
done
# No namespace isolates these, so the machine gets plain files, with the values that the kubelet insists on.
mkdir -p run/juju-local/kernel
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000 \
  "kernel/random/boot_id=$(cat /proc/sys/kernel/random/uuid)"; do
  path=${setting%=*}
  echo "${setting#*=}" >"run/juju-local/kernel/${path##*/}"
  mount --bind "run/juju-local/kernel/${path##*/}" "proc/sys/$path"
done

mount -t sysfs -o ro sysfs sys
[ "$HIERARCHIES" = /sys/fs/cgroup: ] || mount -t tmpfs -o mode=755 tmpfs sys/fs/cgroup
for hierarchy in $HIERARCHIES; do
  point=.${hierarchy%:*} controllers=${hierarchy#*:}
  mkdir -p "$point"
  if [ -z "$controllers" ]; then
    mount -t cgroup2 cgroup2 "$point"
  else
    mount -t cgroup -o "$controllers" cgroup "$point"
  fi
  case $point in *,*) for name in $(echo "$controllers" | tr , ' '); do ln -s "${point##*/}" "sys/fs/cgroup/$name"; done ;; esac
done

while [ $# -gt 0 ]; do
  if [ -d "$1" ]; then mkdir -p ".$2"; elif [ ! -e ".$2" ]; then touch ".$2"; fi
  mount --bind -o "$3" "$1" ".$2"
  shift 3
done

mkdir run/host-root
pivot_root . run/host-root
cd /
umount --lazy /run/host-root
rmdir /run/host-root
mount --make-rshared /
exec $CONFINE env -i container=juju-local /usr/lib/systemd/systemd --unit=multi-user.target
