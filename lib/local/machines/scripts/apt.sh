# Functions for the scripts that fetch and index Debian packages.

# Defines `apt`, which runs apt-get or apt-cache with the host's sources and all of its state in this directory.
use_private_apt() {
  mkdir -p lists/partial cache/archives/partial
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
  state=$PWD
  apt() {
    program=apt-$1
    shift
    "$program" -c "$state/apt.conf" -o "Dir::State::lists=$state/lists" -o "Dir::Cache=$state/cache" -o "Dir::Log=$state" "$@"
  }
  # One broken source of the host's must not stop this; a package that is then missing does.
  apt get -qq update || true
}

# Prints dpkg's status for a new machine, without the packages that are named. A machine has the host's /usr and little
# of its /etc and /var. So only libraries and the base system count as installed, and the rest is fetched when needed.
machine_status() {
  dpkg-query -W -f='${db:Status-Status}|${Package}|${Version}|${Architecture}|${Multi-Arch}|${Provides}|${Priority}|${Section}\n' |
    awk -F'|' -v without=" $* " -v native="$(dpkg --print-architecture)" '
      $1 != "installed" || ($4 != native && $4 != "all") || index(without, " " $2 " ") { next }
      $7 == "required" || $8 ~ /(^|\/)libs$/ ||
      $2 ~ /^(adduser|ca-certificates|dbus.*|iproute2|openssl|perl.*|(lib)?python3[.0-9]*(-minimal|-stdlib)?|systemd.*)$/ {
        printf "Package: %s\nStatus: install ok installed\nVersion: %s\nArchitecture: %s\n", $2, $3, $4
        if ($5 != "no") print "Multi-Arch: " $5
        if ($6 != "") print "Provides: " $6
        print "Maintainer: juju-local\nDescription: from the host\n"
      }'
}

# Makes this directory, with its .deb files, a repository for apt.
index_packages() {
  for archive in *.deb; do
    dpkg-deb --field "$archive"
    printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$archive" "$(wc -c <"$archive")" "$(sha256sum <"$archive" | cut -c-64)"
  done >Packages
  printf 'Date: Thu, 01 Jan 2015 00:00:00 UTC\nSHA256:\n %s %s Packages\n' \
    "$(sha256sum <Packages | cut -c-64)" "$(wc -c <Packages)" >Release
}
