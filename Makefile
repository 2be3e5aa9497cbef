# make            builds the C modules and the static library into build/
# make demo       installs what is missing (Debian, Ubuntu), builds, and runs examples/demo.lua
# make test       the same set-up, then the specs; SPEC=FILE runs one file or folder
# make check      the specs, installing nothing
# make sanitize   the core's specs under ASan and UBSan
# make oclgrind   the kernels' specs under Oclgrind, with race detection
# make drivers    the specs of the core and the kernels on Mesa, Intel's runtime and PoCL 7, also as GPUs;
#                 on-mesa, as-gpu-on-intel and so on are its parts
# make as-gpu     the kernels' specs with the device posing as a GPU, so that it gets a GPU's kernels
# make cross      compiles the GPU kernels to machine code for NVIDIA and AMD, with no GPU, and runs the host's
#                 scrypt on emulated processors
# make pytorch    compares operations, files and two examples with PyTorch, which it downloads with ResNet-18's weights
# make fuzz       fuzzes the parsers under ASan; FUZZ=npy one of them, for FUZZ_SECONDS each
# make docs       writes the tables of docs/api.md from the annotations
# make lint       clang-format, clang-tidy, the order of the layers, luacheck and the type check
# make format     clang-format and StyLua
# make bench      the benchmarks; BENCH=conv runs one
# make install    is for LuaRocks, which builds the rock with this file

LUA ?= lua5.4
BUILD ?= build
CFLAGS ?= -O2 -g
LUA_INCDIR ?= /usr/include/lua5.4
LUA_LIBS ?= -llua5.4
OCLGRIND_ICD ?= /usr/lib/oclgrind/liboclgrind-rt-icd.so
SPEC ?= spec
BENCH ?= core calls arrays first_use transfers scrypt scrypt_engines conv layers filters network stream post
DRIVERS := mesa intel pocl7
DRIVER_FOLDER ?= $(BUILD)/drivers
DRIVER_SPECS := spec/core spec/array spec/linalg spec/conv spec/scrypt spec/released
GPU_SPECS := spec/array spec/conv/init_spec.lua spec/conv/filter_spec.lua spec/conv/precision_spec.lua \
	spec/conv/stream_spec.lua spec/conv/gradients_spec.lua spec/conv/pooling_spec.lua spec/conv/volumes_spec.lua \
	spec/linalg/matmul_spec.lua spec/scrypt/init_spec.lua
FUZZ ?= npy npz safetensors taps hashes metadata signatures cache exif expressions
FUZZ_SECONDS ?= 180
JOBS := $(shell nproc 2>/dev/null || echo 2)

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes
COMPILE := -std=c11 $(WARNINGS) -fPIC -Isrc -isystem $(LUA_INCDIR) $(OPENCL_INCDIR:%=-I%) $(CPPFLAGS) $(CFLAGS)
OPENCL_LIBS := $(OPENCL_LIBDIR:%=-L%) -lOpenCL -ldl -lpthread
WITH_CORE := -L$(BUILD)/lunacl -l:core.so '-Wl,-rpath,$$ORIGIN/../lunacl' -lOpenCL

export LUA_PATH_5_4 := $(CURDIR)/lua/?.lua;$(CURDIR)/lua/?/init.lua;$(CURDIR)/?.lua;$(or $(LUA_PATH_5_4),;)
export LUA_CPATH_5_4 := $(abspath $(BUILD))/?.so;$(or $(LUA_CPATH_5_4),;)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(addsuffix /*.c,$(1))))
has_headers = $(shell $(CC) $(CPPFLAGS) $(addprefix -include ,stdio.h $(1)) -E -xc /dev/null >/dev/null 2>&1 && echo yes)

CORE := src/base src/platform src/runtime src/binding
SCRYPT := src/modules/scrypt src/modules/scrypt/tuned
EMBEDDED := $(sort $(shell find lua kernels -type f -not -path '*/cli/*'))
C_FILES := $(sort $(shell find src spec bench examples -name '*.c'))
FORMATTED := $(C_FILES) $(sort $(shell find src spec bench kernels -name '*.h' -o -name '*.cl'))
LUA_PLACES := lua bin/lunacl spec bench examples tools src/static

MODULES := $(addprefix $(BUILD)/lunacl/,core.so system.so scrypt/host.so)
MODULES += $(if $(call has_headers,png.h jpeglib.h),$(BUILD)/lunacl/image.so)
MODULES += $(if $(call has_headers,zip.h),$(BUILD)/lunacl/zip.so)
SUPPORT := $(addprefix $(BUILD)/,spec/faults.so spec/harness.so spec/stuck.so spec/preload.so examples/host)
PEERS := $(addprefix $(BUILD)/bench/,driver.so clblast.so sodium.so)

.PHONY: all modules support peers install demo test check sanitize oclgrind drivers as-gpu cross pytorch fuzz docs lint format bench clean
all: modules $(BUILD)/liblunacl.a
modules: $(MODULES)
support: all $(SUPPORT)
peers: modules $(PEERS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -fvisibility=hidden -MMD -MP -c $< -o $@

$(BUILD)/%.so:
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) $^ -o $@ $(LIBS)

$(BUILD)/lunacl/core.so: $(call objects,$(CORE))
$(BUILD)/lunacl/system.so: $(call objects,src/modules/system)
$(BUILD)/lunacl/scrypt/host.so: $(call objects,$(SCRYPT)) $(addprefix $(BUILD)/obj/src/platform/,host_memory.o process.o threads.o)
$(BUILD)/lunacl/image.so: $(call objects,src/modules/image)
$(BUILD)/lunacl/zip.so: $(call objects,src/modules/zip)
$(BUILD)/spec/faults.so: $(call objects,spec/support/faults)
$(BUILD)/spec/stuck.so: $(call objects,spec/support/stuck)
$(BUILD)/spec/preload.so: $(call objects,spec/support/preload)
$(BUILD)/spec/harness.so: $(call objects,spec/support/harness) $(BUILD)/liblunacl.a
$(PEERS): $(BUILD)/bench/%.so: $(BUILD)/obj/bench/peers/%.o | $(BUILD)/lunacl/core.so
$(BUILD)/lunacl/core.so $(BUILD)/spec/harness.so: LIBS = $(OPENCL_LIBS)
$(BUILD)/lunacl/scrypt/host.so $(BUILD)/spec/preload.so: LIBS = -ldl -lpthread
$(BUILD)/lunacl/image.so: LIBS = -lpng -ljpeg
$(BUILD)/lunacl/zip.so: LIBS = -lzip
$(BUILD)/bench/driver.so: LIBS = $(WITH_CORE)
$(BUILD)/bench/clblast.so: LIBS = $(WITH_CORE) -lclblast
$(BUILD)/bench/sodium.so: LIBS = -lsodium -lpthread

$(BUILD)/embedded.c: src/static/embed.lua $(EMBEDDED)
	@mkdir -p $(@D)
	@$(LUA) $< $(EMBEDDED) > $@.new && mv $@.new $@

$(BUILD)/obj/embedded.o: $(BUILD)/embedded.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -fvisibility=hidden -c $< -o $@

$(BUILD)/liblunacl.a: $(call objects,$(CORE) src/modules/system $(SCRYPT) src/static) $(BUILD)/obj/embedded.o
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/examples/host: $(BUILD)/obj/examples/host.o $(BUILD)/liblunacl.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@ $(LUA_LIBS) $(OPENCL_LIBS)

# For LuaRocks, which gives the three folders. The kernels go among the Lua files.
install: modules
	mkdir -p "$(INST_LUADIR)" "$(INST_LIBDIR)" "$(INST_BINDIR)"
	cp -R lua/lunacl "$(INST_LUADIR)/" && cp -R kernels "$(INST_LUADIR)/lunacl/" && cp bin/lunacl "$(INST_BINDIR)/"
	for module in $(MODULES:$(BUILD)/%=%); do install -D $(BUILD)/$$module "$(INST_LIBDIR)/$$module" || exit; done

demo:
	@bash .ci/install build
	@$(MAKE) -s -j$(JOBS) modules
	$(LUA) examples/demo.lua

test:
	@bash .ci/install build test
	@bash .ci/prosody $(BUILD)/prosody || echo 'Going on without Prosody.'
	@$(MAKE) -s -j$(JOBS) support
	@+$(if $(filter spec,$(SPEC)),bash spec/halves,$(MAKE) -s check)

check:
	@$(MAKE) -s -j$(JOBS) support
	LUNACL_CACHE_DIR=$${LUNACL_CACHE_DIR:-$(abspath $(BUILD))/cache} LUNACL_SPEC_BUILD=$(abspath $(BUILD)) $(SPEC_SETTINGS) $(LUA) spec/run.lua $(SPEC_FLAGS) $(SPEC)

SANITIZED := BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'
SANITIZED_SPECS := spec/core spec/fuzz spec/formats/picture_spec.lua spec/formats/npz_spec.lua \
	spec/scrypt/on_host_spec.lua spec/scrypt/sleep_spec.lua spec/post/verify_spec.lua
UNDER_ASAN = LD_PRELOAD=$(shell $(CC) -print-file-name=libasan.so) \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:use_sigaltstack=0

sanitize:
	@$(MAKE) -s check $(SANITIZED) SPEC='$(SANITIZED_SPECS)' \
		SPEC_SETTINGS='$(UNDER_ASAN)' SPEC_FLAGS='--exclude-tags=large,compiles,processes'

fuzz:
	@$(MAKE) -s -j$(JOBS) support $(SANITIZED)
	@printf '%s\n' $(FUZZ) | LUA_CPATH_5_4='$(abspath $(BUILD))/sanitize/?.so;;' xargs -P $(JOBS) -I {} \
		env LUNACL_CACHE_DIR=$(abspath $(BUILD))/cache $(UNDER_ASAN) $(LUA) spec/fuzz/run.lua {} $(FUZZ_SECONDS)

# The fault layer does the posing. What is left out would take a CPU minutes in a GPU's form.
as-gpu:
	@$(MAKE) -s check SPEC='$(GPU_SPECS)' SPEC_FLAGS='--exclude-tags=large,costly' \
		SPEC_SETTINGS='OPENCL_LAYERS=$(abspath $(BUILD))/spec/faults.so LUNACL_SPEC_AS_GPU=1'

drivers: $(DRIVERS:%=on-%) $(DRIVERS:%=as-gpu-on-%)

# These drivers never get the kernel for tensor cores, so its model is left out. So is what uses no driver.
on-%:
	@bash .ci/drivers $(DRIVER_FOLDER) $*
	@$(DRIVER_FOLDER)/with-$* $(MAKE) -s check SPEC='$(DRIVER_SPECS)' SPEC_FLAGS=--exclude-tags=wgmma,driverless

as-gpu-on-%:
	@bash .ci/drivers $(DRIVER_FOLDER) $*
	@$(DRIVER_FOLDER)/with-$* $(MAKE) -s as-gpu

pytorch:
	@bash .ci/install weights && bash .ci/weights $(BUILD)/weights
	@[ -x $(BUILD)/pytorch/bin/python ] || micromamba create -q -y -p $(abspath $(BUILD))/pytorch -c conda-forge \
		pytorch-cpu torchvision safetensors packaging pillow >/dev/null
	@$(MAKE) -s check SPEC=spec/pytorch SPEC_SETTINGS=PYTHON=$(abspath $(BUILD))/pytorch/bin/python

cross: modules
	@bash .ci/install cross
	@rm -rf $(BUILD)/cross && mkdir -p $(BUILD)/cross
	@bash spec/cross/processors $(abspath $(BUILD))/cross
	@$(LUA) spec/cross/sources.lua $(BUILD)/cross
	@ls $(BUILD)/cross/*.cl | xargs -P $(JOBS) -n 1 bash spec/cross/compile
	@cd $(BUILD)/cross && echo "Compiled $$(ls sm_*.cubin | wc -l) kernels for NVIDIA and $$(ls gfx*.o | wc -l) for AMD."

# Oclgrind reports on stderr and carries on, so its log must be empty too.
oclgrind:
	@mkdir -p $(BUILD) && rm -f $(BUILD)/oclgrind.log
	@$(MAKE) -s check SPEC_FLAGS='--tags=kernels' SPEC_SETTINGS='OCL_ICD_VENDORS=$(OCLGRIND_ICD) \
		LUNACL_DEVICE=oclgrind OCLGRIND_DATA_RACES=1 OCLGRIND_LOG=$(abspath $(BUILD))/oclgrind.log'
	@test -f $(BUILD)/oclgrind.log && ! grep . -m 40 $(BUILD)/oclgrind.log

docs: modules
	$(LUA) tools/reference.lua > $(BUILD)/api.md && cp $(BUILD)/api.md docs/api.md

lint:
	clang-format --dry-run --Werror $(FORMATTED)
	printf '%s\n' $(C_FILES) | xargs -P $(JOBS) -I {} clang-tidy --quiet {} -- $(COMPILE) -fno-caret-diagnostics
	$(LUA) tools/layers.lua
	luacheck --quiet $(LUA_PLACES)
	lua-language-server --check lua --checklevel=Warning --configpath=$(CURDIR)/.luarc.json \
		--logpath=$(abspath $(BUILD))/luals --metapath=$(abspath $(BUILD))/luals/meta

format:
	clang-format -i $(FORMATTED)
	stylua $(LUA_PLACES)

bench:
	@bash .ci/install build bench weights && bash .ci/weights $(BUILD)/weights
	@$(MAKE) -s -j$(JOBS) peers
	@set -e; for name in $(BENCH); do $(LUA) bench/$$name.lua; echo; done

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
