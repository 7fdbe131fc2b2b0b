# SPDX-License-Identifier: GPL-2.0
VERSION := 0.1.0
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
PYTHON ?= /usr/bin/python3

BUILD_PACKAGES := gcc libc6-dev libdw-dev libelf-dev libiberty-dev libjansson-dev \
	libncurses-dev libnl-genl-3-dev libpfm4-dev libsqlite3-dev libzydis-dev pkgconf zlib1g-dev
DEMO_PACKAGES := imagemagick-6.q16
TEST_PACKAGES = libcmocka-dev $(shell cat tests/*/*packages)
BENCH_PACKAGES := heaptrack linux-perf time valgrind
LINT_PACKAGES := clang-format clang-tidy flake8 shellcheck

# Set with "=", since `make demo` installs the libraries that pkg-config is asked about.
SOURCE_FLAGS = -std=gnu11 -D_GNU_SOURCE -DHAVE_DECL_BASENAME=1 -DMEMPERF_VERSION='"$(VERSION)"' \
	-Iinclude -Iuser $(shell pkg-config --cflags libnl-genl-3.0)
COMPILE = $(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) -Wall -Wextra $(WERROR) -MMD -MP
LIBS = $(shell pkg-config --libs libdw libelf jansson libnl-genl-3.0 ncursesw sqlite3 zlib) \
	-lpfm -lZydis -liberty -lm -pthread

# The agent tells its own frames from the allocator's by address, so each function stays whole.
# It has to load under any libc, so it calls none of glibc's fortified functions.
AGENT_FLAGS := -fPIC -fvisibility=hidden -fno-plt -fno-reorder-blocks-and-partition -fno-lto \
	-U_FORTIFY_SOURCE
AGENT_LDFLAGS := -shared -Wl,-z,initfirst,-z,now,-z,defs,--as-needed,--hash-style=both,-Bsymbolic-functions

LIBRARY_SOURCES := $(filter-out user/agent/% user/cli/% user/socket/%,$(wildcard user/*/*.c))
AGENT_SOURCES := $(wildcard user/agent/*.c)
COMMAND_SOURCES := $(filter-out user/cli/run.c,$(wildcard user/cli/*.c))
PROGRAMS := build/memperf-run build/memperf build/memperf-socket
AGENT := build/libmemperf-agent.so

objects = $(patsubst %.c,build/$(1)/%.o,$(2))

.PHONY: all programs deps demo install uninstall clean
.DEFAULT_GOAL := all

include kmod/module.mk tests/tests.mk tests/vm/vm.mk tests/workloads/workloads.mk

all: programs $(if $(wildcard $(KDIR)/Makefile),kmod)

programs: $(PROGRAMS) $(AGENT)

build/plain/user/agent/%.o: COMPILE += $(AGENT_FLAGS)
build/plain/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

# It includes these files as they are.
$(foreach kind,plain sanitized strict,build/$(kind)/user/report/html.o): $(wildcard user/report/html/*)

build/plain/libmemperf.a: $(call objects,plain,$(LIBRARY_SOURCES))
build/%/libmemperf.a:
	rm -f $@
	$(AR) rcs $@ $^

build/memperf-run: build/plain/user/cli/run.o build/plain/libmemperf.a
build/memperf: $(call objects,plain,$(COMMAND_SOURCES)) build/plain/libmemperf.a
build/memperf-run build/memperf:
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $^ $(LIBS)

$(AGENT): $(call objects,plain,$(AGENT_SOURCES))
	$(CC) $(CFLAGS) $(LDFLAGS) $(AGENT_LDFLAGS) -o $@ $^

-include $(wildcard build/*/user/*/*.d build/*/tests/unit/*.d)

deps:
	@tests/install-packages.sh $(BUILD_PACKAGES)

demo:
	@tests/install-packages.sh $(BUILD_PACKAGES) $(DEMO_PACKAGES)
	@$(MAKE) -s -j$$(nproc) programs
	build/memperf-run -o build/demo.memperf convert-im6.q16 -size 3000x3000 xc:gray \
		-flip -flop -flip -flop -flip -flop -flip -flop -flip -flop null:

install: programs
	install -D -t $(DESTDIR)$(PREFIX)/bin $(PROGRAMS)
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/memperf $(AGENT)

uninstall:
	rm -f $(PROGRAMS:build/%=$(DESTDIR)$(PREFIX)/bin/%)
	rm -rf $(DESTDIR)$(PREFIX)/lib/memperf

clean: kmod-clean
	rm -rf build
