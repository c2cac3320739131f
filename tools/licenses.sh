#!/usr/bin/env bash
# Gathers the licences of everything that is linked into the Wasm.
# usage: tools/licenses.sh VENDOR_FOLDER OUTPUT_FOLDER
set -euo pipefail

vendor=$1
output=$2
emscripten=$("$(dirname "$0")/emscripten.sh" em-config EMSCRIPTEN_ROOT)

# Distributions move these files out of Emscripten's tree. That matters only to a build that will be published.
copy_runtime_license() {
  if [ -f "$emscripten/$1" ]; then
    cp "$emscripten/$1" "$output/$2"
  else
    echo "This Emscripten has no $1; add it as $output/$2 before you distribute the build." >&2
  fi
}

rm -rf "$output"
mkdir -p "$output"
cp "$vendor"/licenses/* "$output"
copy_runtime_license LICENSE Emscripten.txt
copy_runtime_license system/lib/libc/musl/COPYRIGHT musl.txt
