#!/usr/bin/env bash
# Prints the path of Chromium, and first installs it if the machine lacks it. CHROMIUM names another build.
set -euo pipefail

command -v "${CHROMIUM:-chromium}" && exit
"$(dirname "$0")/system-package.sh" chromium
command -v chromium
