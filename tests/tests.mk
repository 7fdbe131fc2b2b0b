# SPDX-License-Identifier: GPL-2.0
# Tests, linters and benchmarks. Included from the top directory.

SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
# The module's own are built by kmod/module.mk.
UNIT_SOURCES := $(filter-out %/attribution_test.c %/lookup_test.c,$(wildcard tests/unit/*_test.c))
UNIT_TESTS := $(foreach kind,plain sanitized,$(UNIT_SOURCES:%.c=build/$(kind)/%))

.PHONY: test test-unit test-e2e lint lint-format lint-tidy lint-warnings lint-scripts
BENCHMARKS := accuracy overhead advice merge top phases whatif collector

.PHONY: bench $(BENCHMARKS:%=bench-%)
.SECONDARY: $(UNIT_TESTS:=.o)

build/sanitized/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) $(SANITIZERS) -c -o $@ $<

build/sanitized/libmemperf.a: $(call objects,sanitized,$(LIBRARY_SOURCES))

build/plain/%_test: build/plain/%_test.o build/plain/libmemperf.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

build/sanitized/%_test: build/sanitized/%_test.o build/sanitized/libmemperf.a
	$(CC) $(CFLAGS) $(LDFLAGS) $(SANITIZERS) -o $@ $^ $(LIBS) -lcmocka

test:
	@tests/install-packages.sh $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) -s -j$$(nproc) programs workloads $(UNIT_TESTS)
	@$(MAKE) -j1 test-unit test-attribution test-e2e test-vm

test-unit: $(UNIT_TESTS)
	set -e; for test in $^; do $$test; done

test-e2e: programs workloads
	$(PYTHON) -m pytest -rs tests/e2e $(PYTEST_FLAGS)

bench:
	@tests/install-packages.sh $(BUILD_PACKAGES) $(TEST_PACKAGES) $(BENCH_PACKAGES)
	@$(MAKE) -s -j$$(nproc) programs workloads
	@$(MAKE) -s -k -j1 bench-attribution $(BENCHMARKS:%=bench-%)

$(BENCHMARKS:%=bench-%): bench-%: programs workloads
	$(PYTHON) tests/bench/$*.py $(BENCH_FLAGS)

sources = $(shell find $(1) -name '*.mod.c' -prune -o \( $(2:%=-name '%' -o) -false \) -print)
# These include the kernel's headers, which sparse and W=1 check them against.
KERNEL_SOURCES = $(filter-out $(ATTRIBUTION_SOURCES),$(wildcard kmod/*.c tests/vm/standin/*.c))
SHIMMED_SOURCES = $(ATTRIBUTION_SOURCES) tests/bench/attribution.c tests/unit/attribution_test.c \
	tests/unit/lookup_test.c
TIDY_SOURCES = $(filter-out $(KERNEL_SOURCES),$(call sources,kmod user tests,*.c *.cpp))

lint:
	@tests/install-packages.sh $(BUILD_PACKAGES) $(TEST_PACKAGES) $(LINT_PACKAGES)
	@$(MAKE) -s -j$$(nproc) lint-format lint-scripts lint-warnings lint-tidy
	@$(MAKE) -s lint-kmod
	@echo "lint passed"

lint-format:
	clang-format --dry-run -Werror $(call sources,include kmod user tests,*.[ch] *.cpp)

lint-scripts:
	flake8 tests
	shellcheck .ci/run tests/vm/init user/cli/completion.bash $(call sources,tests,*.sh)

lint-warnings: $(call objects,strict,$(USER_SOURCES))

build/strict/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -Werror -c -o $@ $<

lint-tidy: $(TIDY_SOURCES:%=tidy/%)

tidy/%.c: TIDY_FLAGS = $(SOURCE_FLAGS)
$(SHIMMED_SOURCES:%=tidy/%): TIDY_FLAGS = -std=gnu11 -D_GNU_SOURCE $(ATTRIBUTION_INCLUDES)
tidy/%.cpp: TIDY_FLAGS = -std=gnu++17
tidy/%: %
	clang-tidy --quiet $< -- $(TIDY_FLAGS)
