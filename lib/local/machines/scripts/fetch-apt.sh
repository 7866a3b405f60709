# Usage: fetch-apt.sh DRAFT
# Unpacks packages for the host's release, and the libraries that the host lacks. All of apt's state is in the draft.
set -eu
umask 022
. "$(dirname "$0")/apt.sh"
cd "$1"
mkdir -p out/base/usr/sbin out/packages
use_private_apt
apt get -qq install --download-only --reinstall --no-install-recommends --yes \
  etcd-server etcd-client containerd runc conntrack iptables containernetworking-plugins busybox-static

for archive in cache/archives/*.deb; do
  name=$(dpkg-deb --field "$archive" Package)
  case $name in
    etcd-server | etcd-client | containerd | runc | conntrack | containernetworking-plugins) tree=out/packages/$name ;;
    *) tree=out/base ;;
  esac
  dpkg-deb --extract "$archive" "$tree"
  mkdir -p "out/packages/$name"
  dpkg-deb --field "$archive" Version >"out/packages/$name/version"
done

for tree in out/base out/packages/*; do
  for folder in bin sbin lib; do
    [ -d "$tree/$folder" ] || continue
    mkdir -p "$tree/usr"
    cp -a "$tree/$folder" "$tree/usr/"
    rm -r "${tree:?}/$folder"
  done
done
for command in iptables ip6tables; do
  for suffix in '' -save -restore; do ln -sf xtables-nft-multi "out/base/usr/sbin/$command$suffix"; done
done
