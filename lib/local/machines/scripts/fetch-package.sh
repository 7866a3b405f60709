# Usage: fetch-package.sh DRAFT NAME
# Makes a repository of one package and all that a machine lacks for it, in each version that the host's sources offer.
set -eu
umask 022
. "$(dirname "$0")/apt.sh"
cd "$1"
name=$2
use_private_apt
machine_status "$name" >status

versions() { apt cache madison "$1" | awk -F' *[|] *' -v name="$1" '$1 ~ /[^ ]/ && $3 ~ /Packages$/ { sub(/^ */, "", $1); if ($1 == name) print $2 }' | sort -u; }
[ -n "$(versions "$name")" ] || { echo "the host's apt sources have no package of that name" >&2 && exit 1; }
apt get -qq -o "Dir::State::status=$PWD/status" install --download-only --no-install-recommends --yes "$name"

# Packages of one source depend on each other's exact version.
source_of() { dpkg-deb --show --showformat='${source:Package}' "$1"; }
source=$(source_of cache/archives/"$name"_*.deb)
mkdir out
cd out
mv ../cache/archives/*.deb .
for archive in *.deb; do
  [ "$(source_of "$archive")" = "$source" ] || continue
  for version in $(versions "${archive%%_*}"); do apt get -qq download "${archive%%_*}=$version"; done
done
index_packages
