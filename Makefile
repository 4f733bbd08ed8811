VERSION = 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)
export SANDBOXVM_BUILD = $(BUILD)
export PYTHONDONTWRITEBYTECODE = 1

# pkg-config is asked as this file is read, so a target that installs packages starts make again.
PACKAGE_TOOL = CC='$(CC)' PYTHON='$(PYTHON)' sh src/dist/packages.sh
INSTALL_PACKAGES = $(PACKAGE_TOOL) install
SERIAL_MAKE = $(MAKE) --no-print-directory
PARALLEL_MAKE = $(SERIAL_MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

HELPERS = $(patsubst src/helpers/%/main.c,%,$(wildcard src/helpers/*/main.c))
CLIENT_PACKAGES = jansson ncursesw vterm libconfig -lcsv
SERVICE_PACKAGES = jansson libconfig libcrypto sqlite3 libevent_core
HELPER_PACKAGES = jansson libseccomp
# A helper's own are HELPER_PACKAGES_name, in the .mk file of its folder.
include $(wildcard src/helpers/*/*.mk)
PACKAGES = $(sort $(CLIENT_PACKAGES) $(SERVICE_PACKAGES) $(HELPER_PACKAGES) \
	$(foreach helper,$(HELPERS),$(HELPER_PACKAGES_$(helper))))
# A library that pkg-config doesn't know is listed as -lNAME.
package_flags = $(shell pkg-config $(1) $(filter-out -l%,$(2)) 2>/dev/null) \
	$(if $(filter --libs,$(1)),$(filter -l%,$(2)))

WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
ifdef SANITIZE
SAFETY = -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
else
SAFETY = -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection
endif
SOURCE_FLAGS := -std=c11 -D_GNU_SOURCE -DSANDBOXVM_VERSION='"$(VERSION)"' -Isrc -I. -I$(BUILD)/generated \
	$(filter-out -D_XOPEN_SOURCE%,$(call package_flags,--cflags,$(PACKAGES))) -DNCURSES_WIDECHAR=1
COMPILE = $(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(WARNINGS) $(SAFETY) -fPIC -fvisibility=hidden \
	-pthread $(CFLAGS)
LINK = $(CC) $(SAFETY) $(CFLAGS) -pie -pthread -Wl,-z,relro,-z,now,--as-needed $(LDFLAGS)

sources = $(sort $(shell find $(1) -name '*.c' ! -name main.c 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/%.o,$(call sources,$(1)))

# Each program links only the folders of its own process, so the linker keeps them apart.
$(BUILD)/libbase.a: $(call objects,src/base src/protocol)
$(BUILD)/libparsers.a: $(call objects,src/shell src/judge src/mask src/catalog)
$(BUILD)/libhelpers.a: $(call objects,src/helpers)
$(BUILD)/libservice.a: $(call objects,src/core src/engines src/kinds src/service)
$(BUILD)/libclient.a: $(call objects,src/client src/cli src/mcp ui)
libraries = $(1:%=$(BUILD)/lib%.a)
LIBRARIES = $(call libraries,service client helpers parsers base)

.DELETE_ON_ERROR:
.PHONY: all build-packages bench bench-setup clean
.DEFAULT_GOAL = all
HELPER_PROGRAMS = $(HELPERS:%=$(BUILD)/sandboxvm-%)
CONSOLE = $(BUILD)/sandboxvm-console.so
all: $(BUILD)/sandboxvm $(BUILD)/sandboxvmd $(CONSOLE) $(HELPER_PROGRAMS)

$(BUILD)/sandboxvm: $(BUILD)/src/cli/main.o $(call libraries,client parsers base)
	$(LINK) -o $@ $^ $(call package_flags,--libs,$(CLIENT_PACKAGES))

$(CONSOLE): $(BUILD)/ui/console.o $(call libraries,client parsers base)
	$(filter-out -pie,$(LINK)) -shared -o $@ $^ $(call package_flags,--libs,$(CLIENT_PACKAGES))

$(BUILD)/sandboxvmd: $(BUILD)/src/service/main.o $(call libraries,service base)
	$(LINK) -o $@ $^ $(call package_flags,--libs,$(SERVICE_PACKAGES))

$(BUILD)/sandboxvm-%: $(BUILD)/src/helpers/%/main.o $(call libraries,helpers parsers base)
	$(LINK) -o $@ $^ $(call package_flags,--libs,$(HELPER_PACKAGES) $(HELPER_PACKAGES_$*))

$(BUILD)/%.a:
	@mkdir -p $(@D) && rm -f $@
	@$(AR) rcsT $@ $^

build-packages:
	@$(PACKAGE_TOOL) check build

$(BUILD)/%.o: %.c Makefile | build-packages
	@mkdir -p $(@D)
	@echo CC $<
	@$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/tests/%.o: WARNINGS = -Wall -Wextra
.PRECIOUS: $(BUILD)/%.o
$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(LIBRARIES)
	@$(LINK) -o $@ $^ $(LIBRARIES) $(call package_flags,--libs,$(PACKAGES) cmocka)

# Each benchmark adds itself with `bench: bench-NAME`.
bench-%: export PYTHONPATH = $(CURDIR)/tests/e2e
bench: bench-setup
bench-setup:
	@$(INSTALL_PACKAGES) build bench
	+@$(PARALLEL_MAKE) all

clean:
	rm -rf $(BUILD)

# Generated sources and further targets live beside what they concern.
include $(wildcard src/*/*.mk ui/*.mk tests/*.mk tests/*/*.mk)
-include $(shell find $(BUILD)/src $(BUILD)/ui $(BUILD)/tests -name '*.d' 2>/dev/null)
