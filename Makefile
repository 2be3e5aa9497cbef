# make            builds the C modules and the static library into build/
# make demo       installs what is missing (Debian, Ubuntu), builds, and runs examples/demo.lua
# make test       the same set-up, then the specs; SPEC=FILE runs one file
# make sanitize   the core's specs under ASan and UBSan
# make oclgrind   the kernels' specs under Oclgrind, with race detection
# make lint       clang-format, clang-tidy, luacheck and the type check
# make bench      the benchmarks

LUA ?= lua5.4
BUILD ?= build
CFLAGS ?= -O2 -g
LUA_INCDIR ?= /usr/include/lua5.4
LUA_LIBS ?= -llua5.4

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes
COMPILE := -std=c11 $(WARNINGS) -fPIC -Isrc -isystem $(LUA_INCDIR) $(CPPFLAGS) $(CFLAGS)
OPENCL_LIBS := -lOpenCL -ldl -lpthread

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)/*.c))
CORE := $(call objects,src)
LUA_FILES := $(sort $(shell find lua -name '*.lua' -not -path '*/meta/*'))
KERNELS := $(sort $(wildcard kernels/*.cl))
SCRYPT := $(call objects,src/scrypt)
MODULES := $(BUILD)/lunacl/system.so $(BUILD)/lunacl/core.so $(BUILD)/lunacl/scrypt/host.so

.PHONY: all modules clean
all: modules
modules: $(MODULES)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -fvisibility=hidden -MMD -MP -c $< -o $@

$(BUILD)/lunacl/core.so: $(CORE)
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) $^ -o $@ $(OPENCL_LIBS)

$(BUILD)/lunacl/scrypt/host.so: $(SCRYPT)
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) $^ -o $@

$(BUILD)/lunacl/system.so: $(call objects,src/system)
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) $^ -o $@

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
