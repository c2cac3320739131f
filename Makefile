# Every target installs the tools it needs and the machine lacks.
#
#   make          the package, in dist/
#   make demo     build a sample dataset, print a funnel, and write a sample of Segment's export
#   make edge     run the Cloudflare Worker on loopback, at PORT, with the sample dataset
#   make test     the C tests under ASan and UBSan (test-c), the fuzzers briefly (test-fuzz), then the
#                 JavaScript tests (test-js)
#   make soak     the property tests with a fresh seed and more inputs, then the tests that are too long for CI
#   make fuzz     run each fuzzer for FUZZ_SECONDS; FUZZ='sql state' names some. Keep what they find in tests/c/fuzz/found
#   make lint     the direction of imports (lint-imports), clang-format, clang-tidy, Biome and tsc
#   make format   rewrite the sources in the project's style
#   make bench    time the engine beside ClickHouse
#   make clean    remove build/ and dist/
#
#   PROFILE=1     keep function names in the Wasm, for profilers
#   CROARING=DIR  link this CRoaring checkout in place of the pinned release
#   TEST_SEED=N   repeat a soak;  TEST_RUNS=N  how many tables it draws of each shape
#   EVENTS=N      the benchmark's size;  BENCH='...'  its flags (BENCH=--help lists them)

JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
PORT ?= 8787
EVENTS ?= 10000000
FUZZ_SECONDS ?= 600
MAKEFLAGS += --jobs=$(JOBS) --no-builtin-rules --no-print-directory

# The front end that compiles the Wasm, so both builds accept the same extensions.
ifeq ($(origin CC),default)
CC := clang
endif
EMCC := tools/emscripten.sh emcc
# No dependency needs its install script, and the package's own `postprepare` is this Makefile. That builds an install
# from git, as `prepare` would, but npm warns of a `prepare` whenever the tarball is installed.
NPM_FLAGS := --ignore-scripts --no-audit --no-fund --loglevel=error
BIN := node_modules/.bin
CORE := dist/edgefunnel-core.wasm
CLI := dist/cli/main.js
WEB := dist/element.js
EDGE := dist/edge/index.js

ENGINE_SOURCES := $(wildcard engine/*.c engine/*/*.c engine/*/*/*.c)
WASM_SOURCES := $(ENGINE_SOURCES) wasm/bindings/shim.c
C_SUPPORT_SOURCES := $(wildcard tests/c/support/*.c)
C_TEST_SOURCES := $(wildcard tests/c/*_test.c)
FUZZ_NAMES := $(patsubst tests/c/fuzz/%_fuzz.c,%,$(wildcard tests/c/fuzz/*_fuzz.c))
FUZZ ?= $(FUZZ_NAMES)
sources = $(sort $(shell find $(1) -name node_modules -prune -o -name '$(2)' -print))
C_FILES := $(call sources,$(wildcard engine wasm tests),*.[ch])
TS_SOURCES := $(call sources,wasm,*.ts)
EDGE_SOURCES := $(call sources,edge,*.ts) $(wildcard edge/*.json)
WEB_SOURCES := $(call sources,web,*.*)
JS_TESTS := $(call sources,tests,*.test.mjs)

VENDOR := build/vendor
VENDORED := $(VENDOR)/ready
ROARING := $(VENDOR)/roaring.c
NODE_MODULES := node_modules/.package-lock.json

# The decoders of compressed input, each a module of its own.
DECODER_FOLDER := wasm/bindings/decoders
DECODERS := $(patsubst %,dist/decoders/%-wasm.js,gzip zstd brotli)
DECODER_FLAGS := $(addprefix -isystem $(VENDOR)/,zlib zstd brotli/include) -DZLIB_CONST \
  -DHUF_FORCE_DECOMPRESS_X1 -DZSTD_FORCE_DECOMPRESS_SEQUENCES_SHORT -DZSTD_LEGACY_SUPPORT=0
gzip_LIBRARY := $(addprefix $(VENDOR)/zlib/,inflate.c inffast.c inftrees.c crc32.c adler32.c zutil.c)
zstd_LIBRARY := $(VENDOR)/zstd/decompress/*.c \
  $(addprefix $(VENDOR)/zstd/common/,entropy_common.c error_private.c fse_decompress.c xxhash.c zstd_common.c)
brotli_LIBRARY := $(VENDOR)/brotli/dec/*.c $(VENDOR)/brotli/common/*.c

WARNINGS := -Werror -Wall -Wextra -Wshadow -Wvla -Wundef -Wformat=2 -Wimplicit-fallthrough -Wstrict-prototypes \
  -Wpointer-arith -Wwrite-strings
# Without its x86 and Arm kernels, CRoaring runs the same code natively as in Wasm.
C_FLAGS := -std=c11 -Iengine -isystem $(VENDOR)/include -DROARING_DISABLE_X64 -DDISABLENEON
# CRoaring includes Clang's x86 intrinsics even so. Defining their guard skips 30,000 lines in each file.
NO_INTRINSICS := -D__X86INTRIN_H
NATIVE_FLAGS := $(C_FLAGS) $(NO_INTRINSICS) -Itests/c -O1 -g -fno-omit-frame-pointer \
  -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_FLAGS := $(NATIVE_FLAGS) -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
# Unrolled loops cost 11 KB gzipped, and are no quicker in V8.
WASM_CODEGEN := -O3 -fno-unroll-loops -flto -msimd128 -mbulk-memory -mnontrapping-fptoint
WASM_FLAGS := $(C_FLAGS) $(WASM_CODEGEN) -DNDEBUG
# xxHash's vector path for Wasm goes through an emulated arm_neon.h, which older Emscripten releases cannot compile.
OLD_EMCC_FLAGS := -DXXH_VECTOR=0 '-DXXH_HAS_INCLUDE(x)=0'
emcc_quirks = $(if $(shell grep -E ' (2\.[0-9]+|3\.0|3\.1)\.[0-3]?[0-9][ -]' build/emcc.version),$(OLD_EMCC_FLAGS))

# Lets small constants become the offsets of loads and stores, since only an overflowing stack reaches the first KiB.
FOLD_OFFSETS := -sBINARYEN_EXTRA_PASSES=--low-memory-unused
# The stack lies below the data, so that overflowing it traps and corrupts nothing.
# Leaving out the C++ and graphics libraries saves a fresh Emscripten over a minute of compiling them.
WASM_LINK_FLAGS := $(WASM_CODEGEN) --no-entry -sSTANDALONE_WASM \
  -sALLOW_MEMORY_GROWTH -sINITIAL_MEMORY=4MB -sMAXIMUM_MEMORY=2GB -sABORTING_MALLOC=0 \
  -sTOTAL_STACK=1MB -Wl,--stack-first -sDEFAULT_TO_CXX=0 -sAUTO_NATIVE_LIBRARIES=0 \
  $(FOLD_OFFSETS) $(if $(PROFILE),--profiling-funcs)
# Link-time optimization takes most of a link, so the object that it makes is kept, and linked again as the core.
KEEP_OBJECT := -Wl,--save-temps

WASM_OBJECTS := $(patsubst %.c,build/wasm/%.o,$(WASM_SOURCES) $(ROARING))
NATIVE_OBJECTS := $(patsubst %.c,build/native/%.o,$(ENGINE_SOURCES) $(C_SUPPORT_SOURCES) $(ROARING))
C_TESTS := $(patsubst %.c,build/native/%,$(C_TEST_SOURCES))
REPLAY := build/native/tests/native/replay
FUZZ_OBJECTS := $(patsubst %.c,build/fuzz/%.o,$(ENGINE_SOURCES)) \
  $(patsubst %.c,build/native/%.o,tests/c/fuzz/harness.c $(C_SUPPORT_SOURCES) $(ROARING))
FUZZERS := $(FUZZ_NAMES:%=build/fuzz/%_fuzz)
TIDY_CHECKS := $(addprefix tidy/,$(filter %.c,$(C_FILES)))

.PHONY: all demo test test-c test-fuzz test-js fuzz lint lint-c lint-js format bench clean linters FORCE $(TIDY_CHECKS)
.PHONY: demo-dataset edge edge-bundle lint-imports soak
.DELETE_ON_ERROR:

all: dist/edgefunnel.wasm $(CORE) dist/licenses $(CLI) $(EDGE) $(WEB)

# Set-up

# A file that changes only when its settings do, so that what depends on them is rebuilt.
build/settings/vendor: SETTINGS = $(CROARING)
build/settings/wasm: SETTINGS = $(WASM_FLAGS) $(WARNINGS) $(COLD_SOURCES)
build/settings/wasm-link: SETTINGS = $(WASM_LINK_FLAGS) $(KEEP_OBJECT) $(WASM_OBJECTS)
build/settings/native: SETTINGS = $(CC) $(NATIVE_FLAGS) $(WARNINGS)
$(addprefix build/settings/,vendor wasm wasm-link native): FORCE
	@mkdir -p $(@D)
	@echo '$(SETTINGS)' | cmp -s - $@ || echo '$(SETTINGS)' > $@

# `npm ci` starts by emptying node_modules, so one that exists is brought up to the lock file in place.
$(NODE_MODULES): package-lock.json
	if [ -d node_modules ]; then npm install --no-save $(NPM_FLAGS); else npm ci $(NPM_FLAGS); fi
	@touch $@

$(VENDORED): tools/vendor.mjs build/settings/vendor
	node tools/vendor.mjs $(VENDOR) $(CROARING)
	@touch $@

$(ROARING): $(VENDORED) ;

build/emcc.version: tools/emscripten.sh
	@mkdir -p $(@D)
	$(EMCC) --version > $@

# One after the other, since both may need the system's package manager.
build/sanitizers.ready: build/settings/native | build/emcc.version
	tools/clang-tools.sh sanitizers $(CC)
	@touch $@

linters:
	@tools/clang-tools.sh linters

# The package

build/wasm/$(VENDOR)/%.o build/native/$(VENDOR)/%.o: private WARNINGS := -w

# What runs once for a query or a segment, not for each row, is compiled for size.
COLD_SOURCES := sql/% scalar/% plan/% job/% query/% operator/operator identity/link_chunks
COLD_SOURCES += $(addprefix base/,tagged calendar error)
COLD_SOURCES += $(addprefix segment/,head page loader subpages segment)
COLD_SOURCES += $(addprefix scan/,scan reads selective step_notes filter_compile merged_reads)
COLD_SOURCES += $(addprefix analysis/,analysis breakdown spec next_events/%)
COLD_SOURCES += $(addprefix analysis/funnel/,bind bind_% report tables accounts)
COLD_SOURCES += $(addprefix dialect/,bind_% rewrite arrays bitmaps bitmap_bytes lambdas)
COLD_SOURCES += $(addprefix analysis/,library retention/bind retention/periods retention/report)
COLD_SOURCES += $(addprefix analysis/paths/,bind chain_selection path_names report)
COLD_SOURCES += $(addprefix write/,masker stored_events editor verify)
$(COLD_SOURCES:%=build/wasm/engine/%.o): private SIZE_FLAGS := -Oz
# These run for each user.
$(patsubst %,build/wasm/engine/%.o,job/cohort job/dictionary job/lines query/user_lists): private SIZE_FLAGS :=
build/wasm/$(VENDOR)/%.o: private SIZE_FLAGS := -O2

build/wasm/%.o: %.c $(ROARING) build/settings/wasm build/emcc.version
	@mkdir -p $(@D)
	@echo "emcc $<"
	@$(EMCC) $(WASM_FLAGS) $(SIZE_FLAGS) $(emcc_quirks) $(WARNINGS) -MMD -MP -c $< -o $@

build/wasm/bindings/exports.txt: wasm/bindings/exports.ts
	@mkdir -p $(@D)
	@sed -n 's/.*"\(ef_.*\)".*/_\1/p' $< > $@

dist/edgefunnel.wasm: $(WASM_OBJECTS) build/wasm/bindings/exports.txt build/settings/wasm-link
	@mkdir -p $(@D) build/link
	@echo "link $@"
	@$(EMCC) $(WASM_LINK_FLAGS) $(KEEP_OBJECT) -sEXPORTED_FUNCTIONS=$$(paste -sd, build/wasm/bindings/exports.txt) \
	  $(WASM_OBJECTS) -o build/link/full.wasm
	@cp build/link/full.wasm $@

core_exports = sed -n '/^type CoreExport/,/;/s/.*"\(ef_.*\)".*/_\1/p' wasm/bindings/exports.ts | paste -sd, -

$(CORE): dist/edgefunnel.wasm
	@echo "link $@"
	@$(EMCC) $(WASM_LINK_FLAGS) -sEXPORTED_FUNCTIONS=$$($(core_exports)) build/link/full.wasm.lto.o -o $@

# They use no newer feature of Wasm, since wasm2js must translate them. With -flto they share the C library that
# Emscripten has compiled for the engine.
build/decoders/%.wasm: $(DECODER_FOLDER)/%.c $(wildcard $(DECODER_FOLDER)/decoder.[ch]) $(VENDORED) build/emcc.version
	@mkdir -p $(@D)
	@echo "emcc $<"
	@$(EMCC) -O2 -flto -w -DNDEBUG $(DECODER_FLAGS) --no-entry -sSTANDALONE_WASM -sABORTING_MALLOC=0 \
	  -sALLOW_MEMORY_GROWTH -sINITIAL_MEMORY=1MB -sMAXIMUM_MEMORY=2GB -sTOTAL_STACK=64KB \
	  -sDEFAULT_TO_CXX=0 -sAUTO_NATIVE_LIBRARIES=0 $< $(DECODER_FOLDER)/decoder.c $($*_LIBRARY) -o $@

$(DECODERS): dist/decoders/%-wasm.js: build/decoders/%.wasm tools/wrap-decoder.mjs | $(NODE_MODULES)
	@mkdir -p $(@D)
	@$$(tools/emscripten.sh em-config BINARYEN_ROOT)/bin/wasm2js --emscripten --all-features -O $< -o build/decoders/$*.js
	@node tools/wrap-decoder.mjs $< build/decoders/$*.js dist/decoders/$*

dist/licenses: $(VENDORED) build/emcc.version tools/licenses.sh
	tools/licenses.sh $(VENDOR) $@

# Scripts written against version 0.1 run the command by its path there.
$(CLI): $(TS_SOURCES) tsconfig.json tools/inline-valibot.mjs $(NODE_MODULES) | $(DECODERS)
	$(BIN)/tsc
	node tools/inline-valibot.mjs
	@mkdir -p dist/node/cli && echo 'import "../../cli/main.js";' > dist/node/cli/main.js
	@chmod +x $@ && touch $@

$(EDGE): $(EDGE_SOURCES) $(CLI)
	$(BIN)/tsc -p edge
	@touch $@

# The dashboard, in dist/site, and then the custom element.
$(WEB): $(WEB_SOURCES) $(TS_SOURCES) $(CORE) $(DECODERS) dist/licenses tools/bundle-licenses.mjs $(NODE_MODULES)
	node web/build.mjs
	@touch $@

# What `wrangler deploy` would upload. The banner would look for updates, and nothing here needs the network.
edge-bundle: all
	@rm -rf build/edge
	WRANGLER_HIDE_BANNER=true WRANGLER_SEND_METRICS=false WRANGLER_LOG_PATH=build/wrangler.log \
	  $(BIN)/wrangler deploy --dry-run --config edge/wrangler.json --outdir ../build/edge

edge: edge-bundle demo-dataset
	@node edge/local/main.mjs build/demo $(PORT)

demo-dataset: all
	node tests/bench/workload.mjs 200000 > build/demo.csv
	node $(CLI) build build/demo.csv --out build/demo --overwrite

demo: demo-dataset
	node $(CLI) funnel build/demo --step view_product add_to_cart begin_checkout purchase --window 1h --by device \
	  --attribution each
	node tests/bench/product-workload.mjs 100000 > build/segment.ndjson
	@printf '\nTo explore it in a browser, run: node $(CLI) serve build/demo\n'
	@printf "The README's first example reads the sample export build/segment.ndjson.\n"

# Tests

build/native/engine/%.o build/native/$(VENDOR)/%.o: private ALLOCATORS := \
  $(foreach name,malloc calloc realloc aligned_alloc,-D$(name)=test_$(name))

build/native/%.o: %.c $(ROARING) build/sanitizers.ready
	@mkdir -p $(@D)
	@echo "$(CC) $<"
	@$(CC) $(NATIVE_FLAGS) $(ALLOCATORS) $(WARNINGS) -MMD -MP -c $< -o $@

$(C_TESTS) $(REPLAY): %: %.o $(NATIVE_OBJECTS)
	@$(CC) $(NATIVE_FLAGS) $^ -lm -o $@

build/fuzz/%.o: %.c $(ROARING) build/sanitizers.ready
	@mkdir -p $(@D)
	@echo "$(CC) (fuzz) $<"
	@$(CC) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link $(WARNINGS) -MMD -MP -c $< -o $@

$(FUZZERS): build/fuzz/%: build/native/tests/c/fuzz/%.o $(FUZZ_OBJECTS)
	@$(CC) $(FUZZ_FLAGS) -fsanitize=fuzzer $^ -lm -o $@

test: all edge-bundle $(REPLAY) test-c test-fuzz
	@$(run_js_tests)

test-c: $(C_TESTS)
	@$(run_c_tests)

test-fuzz: $(FUZZERS)
	@$(run_fuzz_tests)

fuzz: $(FUZZ:%=build/fuzz/%_fuzz)
	@for name in $(FUZZ); do tests/c/fuzz/run.sh $$name corpus -max_total_time=$(FUZZ_SECONDS) || exit 1; done

test-js: all edge-bundle $(REPLAY)
	@$(run_js_tests)

soak: export TEST_SEED := $(or $(TEST_SEED),$(shell od -An -N3 -tu4 /dev/urandom | tr -d ' '))
soak: export TEST_RUNS ?= 200
soak: JS_TESTS := $(shell grep -lE 'SEED|runParameters' $(JS_TESTS)) $(call sources,tests,*.soak.mjs)
soak: all edge-bundle $(REPLAY) $(C_TESTS) tests/bench/$(NODE_MODULES)
	@trap 'echo "To repeat it: make soak TEST_SEED=$(TEST_SEED) TEST_RUNS=$(TEST_RUNS)"' EXIT; \
	  echo "The seed is $(TEST_SEED)"; $(run_c_tests); $(run_js_tests)

run_c_tests = for program in $(C_TESTS); do echo $$program; UBSAN_OPTIONS=print_stacktrace=1 $$program || exit 1; done
run_fuzz_tests = rm -rf build/fuzz/brief; \
  for name in $(FUZZ_NAMES); do tests/c/fuzz/run.sh $$name brief -seed=1 -runs=1000 -verbosity=0 || exit 1; done
run_js_tests = node --test --test-reporter=spec --test-concurrency=$(JOBS) $(JS_TESTS)

# The lock file lists chdb's binary for Linux x64 alone, which `npm ci` refuses.
tests/bench/$(NODE_MODULES): tests/bench/package-lock.json
	cd tests/bench && npm install --no-save $(NPM_FLAGS)
	@touch $@

bench: all edge-bundle tests/bench/$(NODE_MODULES)
	node tests/bench/main.mjs --events $(EVENTS) $(BENCH)

# Style

lint: lint-imports lint-c lint-js

lint-imports:
	node tools/check-imports.mjs

lint-c: $(TIDY_CHECKS) linters
	@echo "clang-format"
	@clang-format --dry-run --Werror $(C_FILES)

# With its default of 225,000 nodes for each function, the analyzer would take a third of CI's time.
TIDY_FLAGS := -fno-caret-diagnostics -Wno-unknown-attributes -Xclang -analyzer-config -Xclang max-nodes=20000

$(TIDY_CHECKS): tidy/%: % $(ROARING) linters
	@echo "clang-tidy $<"
	@clang-tidy --quiet $< -- $(C_FLAGS) $(NO_INTRINSICS) $(DECODER_FLAGS) -Itests/c $(TIDY_FLAGS)

# The Worker is checked against the declarations that the package ships.
lint-js: $(CLI)
	$(BIN)/biome check --error-on-warnings
	$(BIN)/tsc --noEmit
	$(BIN)/tsc --noEmit -p edge
	$(BIN)/tsc -p web

format: $(NODE_MODULES) linters
	@clang-format -i $(C_FILES)
	$(BIN)/biome check --write

clean:
	rm -rf build dist

ifneq ($(filter clean,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

-include $(WASM_OBJECTS:.o=.d) $(NATIVE_OBJECTS:.o=.d) $(C_TESTS:=.d) $(REPLAY).d $(FUZZ_OBJECTS:.o=.d) \
  $(FUZZ_NAMES:%=build/native/tests/c/fuzz/%_fuzz.d)
