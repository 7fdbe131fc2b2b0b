# SPDX-License-Identifier: GPL-2.0
# Coverage-guided fuzzing. A target is NAME_fuzz.c, with seeds/NAME/ and perhaps NAME.dict.

FUZZ_SECONDS ?= 30
FUZZ_CC ?= clang
FUZZ_NAMES := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZERS := $(FUZZ_NAMES:%=build/fuzz/tests/fuzz/%_fuzz)
# The same targets on the unit tests' library, with a main() that only reads files.
FUZZ_REPLAYERS := $(FUZZ_NAMES:%=build/sanitized/tests/fuzz/%_fuzz)
FUZZ_HELPERS := tests/fuzz/fuzz.c tests/fuzz/profiles.c user/cli/output.c
# Unlike gcc, clang objects to NULL + 0, which is the end of any empty table.
FUZZ_CFLAGS = -O1 $(SANITIZERS) -fno-sanitize=pointer-overflow -fsanitize=fuzzer-no-link \
	-Wno-missing-field-initializers
# An input takes milliseconds. The rest of the timeout is for a busy machine.
FUZZ_LIMITS := -timeout=25 -max_len=8192

.PHONY: fuzz $(FUZZ_NAMES:%=fuzz-%) test-fuzz-seeds

build/fuzz/%.o: override CC = $(FUZZ_CC)
build/fuzz/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) $(FUZZ_CFLAGS) -c -o $@ $<

build/fuzz/user/report/html.o: $(wildcard user/report/html/*)
build/fuzz/libmemperf.a: $(call objects,fuzz,$(LIBRARY_SOURCES))

$(FUZZERS): %: %.o $(call objects,fuzz,$(FUZZ_HELPERS) tests/fuzz/mutate.c) \
		build/fuzz/libmemperf.a
	$(FUZZ_CC) $(LDFLAGS) $(SANITIZERS) -fsanitize=fuzzer -o $@ $^ $(LIBS)

$(FUZZ_REPLAYERS): %: %.o $(call objects,sanitized,$(FUZZ_HELPERS) tests/fuzz/replay.c) \
		build/sanitized/libmemperf.a
	$(CC) $(CFLAGS) $(LDFLAGS) $(SANITIZERS) -o $@ $^ $(LIBS)

# llvm turns the addresses in a sanitizer's report into lines.
fuzz:
	@tests/install-packages.sh $(BUILD_PACKAGES) $$(cat tests/fuzz/packages) libcmocka-dev llvm
	@$(MAKE) -s -j$$(nproc) $(FUZZERS)
	@$(MAKE) -s -k $(FUZZ_NAMES:%=fuzz-%)

$(FUZZ_NAMES:%=fuzz-%): fuzz-%: build/fuzz/tests/fuzz/%_fuzz
	@tests/fuzz/run.sh $* $< -max_total_time=$(FUZZ_SECONDS) $(FUZZ_LIMITS) $(FUZZ_FLAGS)

test-fuzz-seeds: $(FUZZ_REPLAYERS)
	set -e; for name in $(FUZZ_NAMES); do \
		build/sanitized/tests/fuzz/$${name}_fuzz tests/fuzz/seeds/$$name/*; done

test-unit: | test-fuzz-seeds
