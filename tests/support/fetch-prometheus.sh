# Usage: fetch-prometheus.sh DRAFT APT_FUNCTIONS
# Unpacks the two programs from the host's release of Debian or Ubuntu.
set -eu
. "$2"
cd "$1"
use_private_apt
apt get -qq download prometheus
# Later releases have promtool in a package of its own.
if [ -n "$(apt cache madison promtool)" ]; then apt get -qq download promtool; fi
for archive in *.deb; do dpkg-deb --extract "$archive" unpacked; done
mkdir -m 755 out
mv unpacked/usr/bin/prometheus unpacked/usr/bin/promtool out/
