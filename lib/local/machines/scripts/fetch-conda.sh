# Usage: fetch-conda.sh DRAFT CLIENT 'PROGRAM...' PACKAGE...
set -eu
umask 022
draft=$1 client=$2 programs=$3
shift 3
if [ -z "$client" ]; then
  echo 'no conda client is on PATH; install micromamba, mamba or conda' >&2
  exit 1
fi

# The clients list each environment under HOME, so they get one in the draft, with the user's settings linked in.
for settings in .condarc .mambarc .netrc; do
  if [ -f "${HOME-}/$settings" ]; then ln -s "$HOME/$settings" "$draft/"; fi
done
HOME=$draft XDG_CACHE_HOME=$draft/cache MAMBA_ROOT_PREFIX=$draft/root CONDA_PKGS_DIRS=$draft/root/pkgs \
  "$client" create --yes --prefix "$draft/env" --override-channels --channel conda-forge "$@"
mkdir -p "$draft/out/bin"
for program in $programs; do
  mv "$draft/env/bin/$program" "$draft/out/bin/"
done
chmod 755 "$draft"/out/bin/*
