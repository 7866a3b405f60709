# Usage: go-install.sh DRAFT PACKAGE@VERSION [CGO_ENABLED [WRONG RIGHT]]
set -eu
umask 022
if ! command -v go >/dev/null; then
  echo 'Go is not on PATH; install it, or set JUJU_LOCAL_CACHE to a filled cache' >&2
  exit 1
fi

# Without cgo the program needs no library from its image. It only runs in tests, so a short build matters more
# than fast code.
CGO_ENABLED=${3:-0} GOBIN=$1/out/bin go install -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' "$2"
[ $# -lt 5 ] || WRONG=$4 RIGHT=$5 perl -0777 -pi -e 's/\Q$ENV{WRONG}\E/$ENV{RIGHT}/' "$1"/out/bin/*
