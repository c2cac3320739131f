#!/usr/bin/env bash
# Installs what the native tests or the C linters need and the machine lacks.
# usage: tools/clang-tools.sh sanitizers COMPILER | linters
set -euo pipefail

tools=$(dirname "$0")

links_sanitizers() {
  echo 'int main(void) { return 0; }' | "$1" -fsanitize=address,undefined -x c - -o /dev/null 2>/dev/null
}

case ${1:-} in
sanitizers)
  compiler=$2
  command -v "$compiler" >/dev/null || "$tools/system-package.sh" "$compiler"
  if ! links_sanitizers "$compiler"; then
    "$tools/system-package.sh" "libclang-rt-$("$compiler" -dumpversion | cut -d. -f1)-dev"
  fi
  ;;
linters)
  command -v clang-format >/dev/null || "$tools/system-package.sh" clang-format clang-format
  command -v clang-tidy >/dev/null || "$tools/system-package.sh" clang-tidy
  ;;
*)
  echo "usage: $0 sanitizers COMPILER | linters" >&2
  exit 2
  ;;
esac
