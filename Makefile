# make            builds the C modules and the static library into build/; LUA_VERSION=5.5 into build/lua5.5/
# make demo       installs what is missing (Debian, Ubuntu), builds, and runs examples/demo.lua
# make install    installs the modules, the command, the header, the static library and lunacl.pc under PREFIX,
#                 inside DESTDIR if that is given; make uninstall takes them out
# make rock       makes a source rock of this checkout, for LuaRocks
# make windows    builds for Windows with MinGW, on Debian; build/windows/lunacl-VERSION/ then runs as it is
# make macos      compiles and links for macOS with zig, on Debian
#
# spec/checks.mk has make test, and the other checks.

VERSION := $(shell sed -n 's/.*define LUNACL_VERSION "\(.*\)"/\1/p' src/lunacl.h)

LUA_VERSION ?= 5.4
LUA ?= lua$(LUA_VERSION)
LUA_INCDIR ?= /usr/include/lua$(LUA_VERSION)
LUA_LIBS ?= -llua$(LUA_VERSION)
BUILD ?= build$(if $(filter 5.4,$(LUA_VERSION)),,/lua$(LUA_VERSION))
CFLAGS ?= -O2 -g
JOBS := $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN 2>/dev/null || echo 2)

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
INCLUDEDIR ?= $(PREFIX)/include
LIBDIR ?= $(PREFIX)/lib
INST_LUADIR ?= $(PREFIX)/share/lua/$(LUA_VERSION)
INST_LIBDIR ?= $(LIBDIR)/lua/$(LUA_VERSION)
INST_BINDIR ?= $(BINDIR)

# lunacl itself finds OpenCL at run time. OPENCL_LIBS is for a host application that calls it too.
MACHINE := $(shell $(CC) -dumpmachine 2>/dev/null)
SO := so
ifneq ($(findstring mingw,$(MACHINE))$(findstring windows,$(MACHINE)),)
SYSTEM := windows
SO := dll
EXE := .exe
# GCC does not align the stack for AVX on Windows, so the assembler must not rely on that.
SYSTEM_FLAGS := -D_FILE_OFFSET_BITS=64 $(if $(filter x86_64-w64-mingw32,$(MACHINE)),-Xassembler -muse-unaligned-vector-move)
SYSTEM_LIBS := -l:libwinpthread.a -lbcrypt
MODULE_LIBS = -static-libgcc $(LUA_LIBS)
else ifneq ($(findstring darwin,$(MACHINE))$(findstring macos,$(MACHINE)),)
SYSTEM := macos
MODULE_LIBS := -undefined dynamic_lookup
OPENCL_LIBS ?= -framework OpenCL
else
SYSTEM := linux
SYSTEM_LIBS := -ldl -lpthread
endif
OPENCL_LIBS ?= $(OPENCL_LIBDIR:%=-L%) -lOpenCL
IMAGE_LIBS ?= -lpng -ljpeg
TIFF_LIBS ?= -ltiff
ZIP_LIBS ?= -lzip
PROTOBUF_LIBS ?= -lprotobuf-nanopb

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes
COMPILE := -std=c11 $(WARNINGS) -fPIC -Isrc -isystem $(LUA_INCDIR) $(OPENCL_INCDIR:%=-I%) -D_GNU_SOURCE \
	$(SYSTEM_FLAGS) $(CPPFLAGS) $(CFLAGS)

SUFFIX := $(subst .,_,$(LUA_VERSION))
export LUA_PATH_$(SUFFIX) := $(CURDIR)/lua/?.lua;$(CURDIR)/lua/?/init.lua;$(CURDIR)/?.lua;$(or $(LUA_PATH_$(SUFFIX)),;)
export LUA_CPATH_$(SUFFIX) := $(abspath $(BUILD))/?.$(SO);$(or $(LUA_CPATH_$(SUFFIX)),;)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(addsuffix /*.c,$(1))))
has_headers = $(shell $(CC) $(CPPFLAGS) $(addprefix -include ,stdio.h $(1)) -E -xc /dev/null >/dev/null 2>&1 && echo yes)
# Before 4.5, libtiff has only handlers that it shares with the whole process.
HAS_TIFF := $(shell $(CC) $(CPPFLAGS) -include tiffio.h -E -xc /dev/null 2>/dev/null | grep -c TIFFClientOpenExt)

BASE := src/base src/platform src/platform/$(SYSTEM) $(if $(filter windows,$(SYSTEM)),,src/platform/posix)
CORE := src/runtime src/binding
SCRYPT := src/modules/scrypt src/modules/scrypt/tuned
EMBEDDED := $(sort $(shell find lua kernels -type f -not -path '*/cli/*'))

MODULES := $(addprefix $(BUILD)/lunacl/,core.$(SO) system.$(SO) scrypt/host.$(SO))
MODULES += $(if $(call has_headers,png.h jpeglib.h),$(BUILD)/lunacl/image.$(SO))
MODULES += $(if $(filter-out 0,$(HAS_TIFF)),$(BUILD)/lunacl/tiff.$(SO))
MODULES += $(if $(call has_headers,zip.h),$(BUILD)/lunacl/zip.$(SO))
MODULES += $(if $(call has_headers,pb_decode.h),$(BUILD)/lunacl/protobuf.$(SO))

.PHONY: all modules demo install install-modules uninstall rock windows macos clean
all: modules $(BUILD)/liblunacl.a
modules: $(MODULES)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -fvisibility=hidden -MMD -MP -c $< -o $@

$(BUILD)/%.$(SO):
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) $^ -o $@ $(LIBS) $(MODULE_LIBS) $(SYSTEM_LIBS)

$(BUILD)/%.a:
	@rm -f $@
	@$(AR) qcs $@ $^

# Each module takes from it only what it uses.
$(BUILD)/obj/base.a: $(call objects,$(BASE))

$(BUILD)/lunacl/core.$(SO): $(call objects,$(CORE)) $(BUILD)/obj/base.a
$(BUILD)/lunacl/system.$(SO): $(call objects,src/modules/system) $(BUILD)/obj/base.a
$(BUILD)/lunacl/scrypt/host.$(SO): $(call objects,$(SCRYPT)) $(BUILD)/obj/base.a
$(BUILD)/lunacl/image.$(SO): $(call objects,src/modules/image src/modules/picture)
$(BUILD)/lunacl/tiff.$(SO): $(call objects,src/modules/tiff src/modules/picture) $(BUILD)/obj/base.a
$(BUILD)/lunacl/zip.$(SO): $(call objects,src/modules/zip)
$(BUILD)/lunacl/protobuf.$(SO): $(call objects,src/modules/protobuf)
$(BUILD)/lunacl/image.$(SO): LIBS = $(IMAGE_LIBS)
$(BUILD)/lunacl/tiff.$(SO): LIBS = $(TIFF_LIBS)
$(BUILD)/lunacl/zip.$(SO): LIBS = $(ZIP_LIBS)
$(BUILD)/lunacl/protobuf.$(SO): LIBS = $(PROTOBUF_LIBS)
$(BUILD)/liblunacl.a: $(call objects,$(BASE) $(CORE) src/modules/system $(SCRYPT) src/static) $(BUILD)/obj/embedded.o

$(BUILD)/embedded.c: src/static/embed.lua $(EMBEDDED)
	@mkdir -p $(@D)
	@$(LUA) $< $(EMBEDDED) > $@.new && mv $@.new $@

$(BUILD)/obj/embedded.o: $(BUILD)/embedded.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -fvisibility=hidden -c $< -o $@

$(BUILD)/examples/host$(EXE): $(BUILD)/obj/examples/host.o $(BUILD)/liblunacl.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@ $(LUA_LIBS) $(OPENCL_LIBS) $(SYSTEM_LIBS)

demo:
	@bash .ci/install build
	@$(MAKE) -s -j$(JOBS) modules
	$(LUA) examples/demo.lua

# This much is what LuaRocks installs. The kernels go among the Lua files.
install-modules: modules
	umask 022 && for file in $$(cd lua && find lunacl -type f); do \
		mkdir -p "$(DESTDIR)$(INST_LUADIR)/$${file%/*}" && install -m 644 lua/$$file "$(DESTDIR)$(INST_LUADIR)/$$file" || exit; \
	done
	umask 022 && for file in $$(find kernels -type f); do \
		mkdir -p "$(DESTDIR)$(INST_LUADIR)/lunacl/$${file%/*}" && install -m 644 $$file "$(DESTDIR)$(INST_LUADIR)/lunacl/$$file" || exit; \
	done
	umask 022 && for file in $(MODULES:$(BUILD)/%=%); do \
		mkdir -p "$(DESTDIR)$(INST_LIBDIR)/$${file%/*}" && install $(BUILD)/$$file "$(DESTDIR)$(INST_LIBDIR)/$$file" || exit; \
	done
	umask 022 && mkdir -p "$(DESTDIR)$(INST_BINDIR)"
	sed -e '1s|lua5.4|$(notdir $(LUA))|' -e 's|^local modules = .*|local modules = "$(INST_LIBDIR:$(PREFIX)/%=%)"|' \
		bin/lunacl > "$(DESTDIR)$(INST_BINDIR)/lunacl"
	chmod 755 "$(DESTDIR)$(INST_BINDIR)/lunacl"

install: all install-modules
	umask 022 && mkdir -p "$(DESTDIR)$(INCLUDEDIR)" "$(DESTDIR)$(LIBDIR)/pkgconfig"
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' \
		-e 's|@INCLUDEDIR@|$(INCLUDEDIR:$(PREFIX)/%=$${prefix}/%)|; s|@LIBDIR@|$(LIBDIR:$(PREFIX)/%=$${prefix}/%)|' \
		-e 's|@CFLAGS@|$(addprefix -I,$(wildcard $(LUA_INCDIR) $(OPENCL_INCDIR)))|' \
		-e 's|@LIBS@|$(strip $(LUA_LIBS) $(OPENCL_LIBS) $(SYSTEM_LIBS))|' \
		src/lunacl.pc.in > "$(DESTDIR)$(LIBDIR)/pkgconfig/lunacl.pc"
	chmod 644 "$(DESTDIR)$(LIBDIR)/pkgconfig/lunacl.pc"
	install -m 644 src/lunacl.h "$(DESTDIR)$(INCLUDEDIR)/"
	install -m 644 $(BUILD)/liblunacl.a "$(DESTDIR)$(LIBDIR)/"

uninstall:
	rm -rf "$(DESTDIR)$(INST_LUADIR)/lunacl" "$(DESTDIR)$(INST_LIBDIR)/lunacl"
	rm -f "$(DESTDIR)$(INST_BINDIR)/lunacl" "$(DESTDIR)$(INCLUDEDIR)/lunacl.h" "$(DESTDIR)$(LIBDIR)/liblunacl.a" \
		"$(DESTDIR)$(LIBDIR)/pkgconfig/lunacl.pc"

ROCK := lunacl-$(VERSION)-1

# A source rock is a zip of the rockspec and the archive that it names. `luarocks pack` takes no relative path to one.
rock:
	rm -rf build/source && mkdir -p build/source/lunacl-$(VERSION)
	cp -R CHANGELOG.md LICENSE Makefile README.md bin docs examples kernels lua src build/source/lunacl-$(VERSION)/
	tar -C build/source -czf build/lunacl-$(VERSION).tar.gz lunacl-$(VERSION)
	rm -f $(ROCK).src.rock && zip -qj $(ROCK).src.rock $(ROCK).rockspec build/lunacl-$(VERSION).tar.gz
	@echo "Made $(ROCK).src.rock"

MINGW ?= x86_64-w64-mingw32
WINDOWS_LIBRARIES = $(abspath $(BUILD))/windows/libraries
WINDOWS_FOLDER = $(BUILD)/windows/lunacl-$(VERSION)
FOR_WINDOWS = BUILD=$(BUILD)/windows CC=$(MINGW)-gcc AR=$(MINGW)-ar LUA_INCDIR=$(WINDOWS_LIBRARIES)/include \
	CPPFLAGS='-isystem $(WINDOWS_LIBRARIES)/include -DZIP_STATIC' LDFLAGS=-L$(WINDOWS_LIBRARIES)/lib LUA_LIBS=-llua54 \
	IMAGE_LIBS='-lpng -ljpeg -l:libz.a' TIFF_LIBS='-ltiff -ljpeg -l:libz.a' ZIP_LIBS='-lzip -l:libz.a'

windows:
	@MINGW=$(MINGW) bash .ci/windows $(BUILD)/windows
	@$(MAKE) -s -j$(JOBS) all $(FOR_WINDOWS)
	@rm -rf $(WINDOWS_FOLDER) && cp -R $(WINDOWS_LIBRARIES)/bin $(WINDOWS_FOLDER)
	@$(MAKE) -s install-modules $(FOR_WINDOWS) \
		INST_LUADIR=$(WINDOWS_FOLDER)/lua INST_LIBDIR=$(WINDOWS_FOLDER) INST_BINDIR=$(WINDOWS_FOLDER)/bin
	@cp -R LICENSE bin/lunacl.cmd examples $(WINDOWS_FOLDER)/
	@echo "Built $(WINDOWS_FOLDER)"

ZIG ?= zig

# A module may leave any name to its host, so only the static one shows that the system has all that lunacl calls.
macos:
	@ZIG=$(ZIG) bash .ci/macos $(BUILD)/macos aarch64 x86_64
	@set -e; for processor in aarch64 x86_64; do \
		folder=$(BUILD)/macos/$$processor; \
		$(MAKE) -s -j$(JOBS) all $$folder/examples/host BUILD=$$folder CC="$(ZIG) cc -target $$processor-macos" \
			AR='$(ZIG) ar --format=darwin' LUA_INCDIR=$(BUILD)/macos/headers LUA_LIBS=$$folder/liblua.a \
			OPENCL_LIBS=$(BUILD)/macos/OpenCL.tbd; \
		echo "Built $$folder"; \
	done

clean:
	rm -rf $(BUILD)

-include spec/checks.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
