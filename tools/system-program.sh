#!/usr/bin/env bash
# Prints the path of a program, and first installs its system package if the machine lacks it.
# usage: tools/system-program.sh NAME [APT_PACKAGE]
set -euo pipefail

command -v "$1" && exit
"$(dirname "$0")/system-package.sh" "${2:-$1}" "$1"
command -v "$1"
