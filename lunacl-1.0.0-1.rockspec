rockspec_format = "3.0"
package = "lunacl"
version = "1.0.0-1"

-- `luarocks make` builds the checkout that this file is in. `install` and `build` need this archive, which
-- `make rock` writes there and into a source rock.
source = { url = "build/lunacl-1.0.0.tar.gz", dir = "lunacl-1.0.0" }

description = {
  summary = "OpenCL for Lua 5.4 and 5.5, with scrypt and convolution",
  detailed = [[
    Devices, buffers and kernels as userdata. When device memory runs short, lunacl collects,
    retries and works in smaller pieces, or says exactly why it cannot.
  ]],
  license = "MIT",
}

supported_platforms = { "linux", "macosx" }

-- The library needs only Lua. The others serve lunacl.post, .safetensors files and the lunacl command.
dependencies = { "lua >= 5.4, < 5.6", "argparse >= 0.7", "dkjson >= 2.5" }

-- The Makefile also builds the modules for pictures, .npz files and ONNX models, if it finds the headers of libpng and
-- libjpeg, libtiff, libzip and nanopb. Give CPPFLAGS and LDFLAGS in the environment for any that lie elsewhere.
external_dependencies = { OPENCL = { header = "CL/cl.h" } }

build = {
  type = "make",
  build_target = "modules",
  install_target = "install-modules",
  variables = {
    BUILD = "build/rock",
    CFLAGS = "$(CFLAGS)",
    LUA_INCDIR = "$(LUA_INCDIR)",
    OPENCL_INCDIR = "$(OPENCL_INCDIR)",
  },
  install_variables = { INST_LUADIR = "$(LUADIR)", INST_LIBDIR = "$(LIBDIR)", INST_BINDIR = "$(BINDIR)" },
  copy_directories = { "docs", "examples" },
}
