# Usage: build-packages.sh DIRECTORY SYSTEM [NAME ENTRY]...
# Makes what a machine's apt starts with: dpkg's status, the list of sources, and a repository of the packages that the
# Kubernetes charms install. Those link to their programs in the cache, so that machines share one copy.
set -eu
umask 022
. "$(dirname "$0")/apt.sh"
rm -rf "$1"
mkdir -p "$1"
cd "$1"
system=$2
shift 2
linked='etcd-server etcd-client containerd runc conntrack containernetworking-plugins'

# A cloud image comes with package lists, so that an install needs no update first.
add_source() {
  echo "deb [trusted=yes] file:$1 ./" >>sources.list
  ln -s "$1/Packages" "lists/$(echo "$1" | tr / _)_._Packages"
}
mkdir lists
add_source /opt/juju-local/packages
named=''
while [ $# -gt 0 ]; do
  add_source "/opt/juju-local/cache/$2"
  named="$named $1"
  shift 2
done

control() {
  printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: juju-local\nDescription: from the binary cache\n' \
    "$1" "$(cat "$system/packages/$1/version")"
}
{
  machine_status iptables $linked $named
  control iptables
  echo 'Status: install ok installed'
} >status

# Usage: with_service PACKAGE SERVICE COMMANDS
with_service() {
  install -D -m 644 -t "$1/usr/lib/systemd/system" "$system/packages/$1/usr/lib/systemd/system/$2.service"
  printf '#!/bin/sh\nset -e\n%s\nsystemctl enable --quiet %s\ndeb-systemd-invoke start %s.service\n' "$3" "$2" "$2" >"$1/DEBIAN/postinst"
  chmod 755 "$1/DEBIAN/postinst"
}

for name in $linked; do
  # The whole package was asked for.
  case "$named " in *" $name "*) continue ;; esac
  mkdir -p "$name/DEBIAN"
  control "$name" >"$name/DEBIAN/control"
  tree=$system/packages/$name
  for file in "$tree"/usr/bin/* "$tree"/usr/sbin/* "$tree"/usr/lib/cni; do
    [ -e "$file" ] || continue
    mkdir -p "$name$(dirname "${file#"$tree"}")"
    ln -s "/opt/juju-local/system${file#"$system"}" "$name${file#"$tree"}"
  done
  case $name in
    etcd-server)
      install -D -m 644 -t $name/etc/default "$tree/etc/default/etcd"
      echo /etc/default/etcd >$name/DEBIAN/conffiles
      with_service $name etcd 'getent passwd etcd >/dev/null || useradd --system --home /var/lib/etcd/ --shell /usr/sbin/nologin etcd
install -d -o etcd -g etcd -m 700 /var/lib/etcd'
      ;;
    containerd)
      echo 'Depends: runc' >>$name/DEBIAN/control
      with_service $name containerd ''
      ;;
  esac
  dpkg-deb -Znone --build "$name" "$name.deb" >/dev/null
  rm -r "$name"
done
index_packages
