#!/usr/bin/env bash
# Runs one of Emscripten's programs, installing Emscripten first if there is none.
# usage: tools/emscripten.sh emcc|em-config [ARGUMENT...]
set -euo pipefail

# The conda-forge builds of 4.0.9 come with a Binaryen too old to link at -O3.
pinned='emscripten=3.1.58=*_5'
tools=$(dirname "$0")

if ! command -v emcc >/dev/null; then
  if bin=$("$tools/conda-program.sh" "$pinned"); then
    # For this process only: the folder has its own node and clang, which the tests must not pick up.
    PATH=$bin:$PATH
  elif ! "$tools/system-package.sh" emscripten emscripten; then
    echo "Or install micromamba, or put emcc on the PATH: https://emscripten.org/docs/getting_started/downloads.html" >&2
    exit 1
  fi
fi
exec "$@"
