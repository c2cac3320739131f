#!/usr/bin/env bash
# Installs a conda-forge package into the user's cache, once, and prints the folder that holds its programs.
# usage: tools/conda-program.sh NAME[=VERSION[=BUILD]]
# Exits with 3 if the package is not in the cache and there is no micromamba, mamba or conda to install it with.
set -euo pipefail

if [ $# -ne 1 ] || [[ ! $1 =~ ^[a-z0-9][a-z0-9._-]*(=[A-Za-z0-9._*]+){0,2}$ ]]; then
  echo "usage: $0 NAME[=VERSION[=BUILD]]" >&2
  exit 2
fi
spec=$1
IFS== read -r name version _ <<<"$spec"
cache=${XDG_CACHE_HOME:-$HOME/.cache}/edgefunnel
prefix=$cache/$name${version:+-$version}

# A conda environment cannot be moved into place when it is whole, so a marker written last tells that it is.
is_installed() {
  [ -f "$prefix/.installed" ] && [ "$(cat "$prefix/.installed")" = "$spec" ]
}

install_package() {
  local conda
  if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "$name is installed with micromamba, mamba or conda, and none of them is on the PATH." >&2
    exit 3
  fi
  mkdir -p "$cache"
  # Test files run side by side and may ask for the same package.
  exec 9>"$prefix.lock"
  if command -v flock >/dev/null; then flock 9; fi
  if is_installed; then return; fi

  echo "Installing $spec from conda-forge into $prefix" >&2
  rm -rf "$prefix"
  "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$spec" >&2
  echo "$spec" >"$prefix/.installed"
}

is_installed || install_package
echo "$prefix/bin"
