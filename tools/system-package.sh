#!/usr/bin/env bash
# Installs a package with the system's package manager, or says what to install by hand.
# usage: tools/system-package.sh APT_PACKAGE [HOMEBREW_FORMULA]
set -euo pipefail

apt_package=$1
formula=${2:-}

apt_install() {
  echo "Installing $apt_package with apt" >&2
  "$@" apt-get update -qq >&2
  "$@" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends -o DPkg::Lock::Timeout=300 "$apt_package" >&2
}

if command -v apt-get >/dev/null && [ "$(id -u)" -eq 0 ]; then
  apt_install
elif command -v apt-get >/dev/null && sudo -n true 2>/dev/null; then
  apt_install sudo -n
elif [ -n "$formula" ] && command -v brew >/dev/null; then
  echo "Installing $formula with Homebrew" >&2
  brew install "$formula" >&2
else
  echo "Install $apt_package, then run make again. On Debian or Ubuntu: sudo apt-get install $apt_package" >&2
  exit 1
fi
