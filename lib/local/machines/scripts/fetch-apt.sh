# Usage: fetch-apt.sh DRAFT
# Unpacks packages for the host's release, and the libraries that the host lacks. All of apt's state is in the draft.
set -eu
umask 022
cd "$1"
mkdir -p lists/partial cache/archives/partial out/base/usr/sbin out/packages

# Read after the host's settings, whose hooks would act on the host.
cat >apt.conf <<'SETTINGS'
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Update::Post-Invoke-Stats;
#clear AptCli::Hooks;
#clear Acquire::IndexTargets::deb::DEP-11;
#clear Acquire::IndexTargets::deb::CNF;
Acquire::Languages "none";
Acquire::Retries "3";
APT::Sandbox::User "root";
Debug::NoLocking "true";
SETTINGS
apt() { apt-get -qq -c apt.conf -o "Dir::State::lists=$PWD/lists" -o "Dir::Cache=$PWD/cache" -o "Dir::Log=$PWD" "$@"; }

# One broken source of the host's must not stop this; a package that is then missing does.
apt update || true
apt install --download-only --reinstall --no-install-recommends --yes \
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
