#!/usr/bin/env bash
# Runs one fuzzer from its seeds and the inputs that it once failed on. A new failing input lands in build/fuzz/.
# usage: tests/c/fuzz/run.sh NAME CORPUS [LIBFUZZER_FLAG...]
set -euo pipefail

name=$1
corpus=build/fuzz/$2/$name
shift 2

mkdir -p "$corpus"
if [ -d "tests/c/fuzz/found/$name" ]; then cp "tests/c/fuzz/found/$name"/* "$corpus"; fi

echo "build/fuzz/${name}_fuzz"
FUZZ_SEEDS=$corpus UBSAN_OPTIONS=print_stacktrace=1 \
  exec "build/fuzz/${name}_fuzz" -timeout=20 -artifact_prefix="build/fuzz/$name-" "$@" "$corpus"
