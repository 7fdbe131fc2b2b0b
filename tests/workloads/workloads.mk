# SPDX-License-Identifier: GPL-2.0
# The workloads ignore CFLAGS: the benchmark's ground truth is keyed by their bytes.

WORKLOAD_SOURCES := $(wildcard tests/workloads/*.c tests/workloads/*.cpp tests/workloads/*.sh)
WORKLOAD_HEADERS := $(wildcard tests/workloads/*.h)
WORKLOADS := $(addprefix build/workloads/,$(basename $(notdir $(WORKLOAD_SOURCES))))

# With the builtins, the compiler drops malloc/free pairs and turns malloc + memset into calloc.
WORKLOAD_FLAGS := -O2 -g -fomit-frame-pointer -pthread -Wall -Wextra $(WERROR) \
	$(addprefix -fno-builtin-,malloc calloc realloc free)

.PHONY: workloads
workloads: $(WORKLOADS)

build/workloads/%: tests/workloads/%.c $(WORKLOAD_HEADERS) tests/workloads/workloads.mk
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(WORKLOAD_FLAGS) -o $@ $<

build/workloads/%: tests/workloads/%.cpp $(WORKLOAD_HEADERS) tests/workloads/workloads.mk
	@mkdir -p $(@D)
	$(CXX) -std=gnu++17 $(WORKLOAD_FLAGS) -fno-allocation-dce -o $@ $<

build/workloads/%: tests/workloads/%.sh
	install -D $< $@
