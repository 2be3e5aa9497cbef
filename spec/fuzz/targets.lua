-- What is fuzzed. Each function takes a folder to write in, and gives:
--   seeds, words   sound inputs, and pieces for mutations to put in
--   try(input)     parses, and asserts what must hold of the result; returns false if there is none
--   refusal        the kind of error that bad input may raise
local cache_entry = require "lunacl.runtime.cache_entry"
local cl = require "lunacl"
local core = require "lunacl.core"
local models = require "spec.fuzz.models"
local shell = require "spec.support.shell"
local signature = require "lunacl.runtime.signature"

local targets = {}

local function split(text)
  local words = {}
  for word in text:gmatch "%S+" do
    words[#words + 1] = word
  end
  return words
end

local function is_same(a, b)
  if type(a) ~= "table" or type(b) ~= "table" then
    return a == b
  end
  for _, side in ipairs { a, b } do
    for key in pairs(side) do
      if not is_same(a[key], b[key]) then
        return false
      end
    end
  end
  return true
end

-- A function that hands a parameter to the core, as that of a real kernel.
local function parameter_taker()
  local program = cl.device():program "kernel void k(global int *x) {}"
  return function(parameter)
    core.kernel(program, "k", { parameter }):free()
  end
end

-- An input is a header, or with the magic string a whole file.
function targets.npy(folder)
  local header = require "lunacl.formats.npy_header"
  local elements = ("\1\2\3\4"):rep(50)
  return {
    seeds = {
      header.encode("float32", { 2, 3 }) .. elements,
      "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }",
      '{"shape": (7L,), "fortran_order": True, "descr": ">i2"}\n',
      "{'descr': '|u1', 'fortran_order': False, 'shape': ()}",
    },
    words = split "' \" ( ) [ ] { } , : L True False 'descr' '<f2' '>u8' '=i4' '|O' [('a','<f4')] 1,1,1,1,1,1,1,1,",
    refusal = "io",
    try = function(input)
      local is_whole = input:sub(1, 6) == header.MAGIC
      local contents = is_whole and input or header.MAGIC .. string.pack("<BBs4", 2, 0, input) .. elements
      local file <close> = require("lunacl.support.files").open(shell.write(folder / "a.npy", contents))
      local read = header.read(file)
      local buffer <close> = cl.device():empty(read.dtype, read.shape)
      assert(read.offset + buffer.bytes <= #contents, "it would read past the end")
      local again = assert(header.parse(header.encode(read.dtype, read.shape):sub(11)))
      assert(again.dtype == read.dtype and is_same(again.shape, read.shape), "it is not saved as it was read")
    end,
  }
end

-- What loads must come back the same when it is saved.
local function collection(path, options, words, file_of)
  local dev = cl.device()
  cl.save(path, { a = dev:array { { 1, 2 } }, b = dev:array({ 3, 4, 5 }, "int8"), c = dev:buffer("bool", 0) }, options)
  local function contents(arrays)
    for name, x in pairs(arrays) do
      arrays[name] = { x.dtype, x.shape, x:read() }
    end
    return arrays
  end
  return {
    seeds = { shell.read(path) },
    words = words,
    refusal = "io",
    try = function(input)
      local arrays = cl.load(shell.write(path, file_of(input)))
      cl.save(path, arrays)
      assert(is_same(contents(arrays), contents(cl.load(path))), "it is not saved as it was read")
    end,
  }
end

-- The header's length is made to fit, or few inputs would get past it.
function targets.safetensors(folder)
  local words = split '{ } [ ] " : , null - .5 e3 \\u0000 \\ud800 /* */ ../ "F8_E4M3" "dtype": "__metadata__": 1,1,1,1,'
  return collection(folder / "a.safetensors", { metadata = { a = "b" } }, words, function(input)
    return string.pack("<s8", input:sub(9, -12)) .. input:sub(-11)
  end)
end

function targets.npz(folder)
  local words = split "PK\1\2 PK\3\4 PK\5\6 PK\6\6 PK\6\7 \1\0\16\0 \8\0 ../ .npy"
  return collection(folder / "a.npz", { compress = true }, words, tostring)
end

function targets.shards()
  return {
    seeds = { '{"metadata": {"total_size": 8}, "weight_map": {"a": "1.safetensors", "b": "more/2.safetensors"}}' },
    words = split '{ } [ ] " : , null 1 ../ / \\\\ \\u0000 \\u002e C: "a":"3.safetensors", "weight_map":{},',
    refusal = "io",
    try = function(input)
      for name, shard in pairs(require("lunacl.formats.shards").parse(input, "index.json")) do
        assert(type(name) == "string" and shard:lower():find "%.safetensors$", "a name or a shard is not one")
        for part in (shard .. "/"):gmatch "(.-)[/\\]" do
          assert(part ~= ".." and not part:find "[:\0]" and shard:find "^[^/\\]", "a shard is outside the folder")
        end
      end
    end,
  }
end

-- What is read of a picture's colours is written again.
function targets.pictures(folder)
  local files, picture = require "lunacl.support.files", require "lunacl.formats.picture"
  local profile = string.pack(">I4c8 c4c4c4c12 c92 I4", 400, "", "mntr", "GRAY", "XYZ ", "", "acsp", 0)
    .. require("spec.support.numbers").generator(1).bytes(268)
  local function saved(format, x, colours)
    local file <close> = files.replace(folder / "a")
    picture.save(file, x, format, 90, colours)
    local size = file.handle:seek "end"
    return file:seek(0):read(size)
  end
  local x, colours = cl.device():buffer("uint8", { 2, 2 }), { profile = profile, chunks = { "gAMA\0\1\0\0" } }
  return {
    seeds = { saved("png", x, colours), saved("jpeg", x, colours) },
    words = split "iCCP gAMA sRGB \255\226 ICC_PROFILE\0\1\2 acsp CMYK",
    refusal = "io",
    try = function(input)
      local file <close> = files.open(shell.write(folder / "b", input))
      local loaded <close>, found = picture.load(file, cl.device(), { max_bytes = 1 << 16 })
      assert(not found.profile or #found.profile == string.unpack(">I4", found.profile), "the profile is cut")
      saved("png", loaded, found)
    end,
  }
end

function targets.taps()
  return {
    seeds = { "1 2 1\n2 4 2\n", "# blur\r\n1/9, -2.5e-1\r\n3,4\r\n", 'sep=;\n0,5;"1"\n2;3', "1\t2,5\n3\t4 \n" },
    words = split ', ; # / " . - e #DIV/0! nan inf 1/0 sep=, \226\136\146 \194\160 0x1p4',
    refusal = "invalid",
    try = function(input)
      local rows = require "lunacl.cli.taps_file"(input, "taps.txt")
      for _, row in ipairs(rows) do
        assert(#row > 0 and #row == #rows[1], "the rows differ in length")
        for _, tap in ipairs(row) do
          assert(math.type(tap) and tap - tap == 0, "a tap is not finite")
        end
      end
    end,
  }
end

function targets.hashes()
  local encodings, seeds = require "lunacl.scrypt.encodings", {}
  for i, name in ipairs(encodings.NAMES) do
    local encoding = encodings.of[name]
    seeds[i] = encoding.prefix
      .. encoding.write { n = 16, r = 2, p = 3, salt = "salt", key = ("k"):rep(encoding.length) }
  end
  return {
    seeds = seeds,
    words = split "$ : , = == ln= r= p= $7$ scrypt zzzzz ..... / + 32 33 62 63 64 1073741823",
    refusal = "invalid",
    try = function(input)
      local hash = encodings.parse(input, "encoded")
      assert(math.type(hash.n) == "integer" and hash.n >= 2 and hash.n & hash.n - 1 == 0, "n is no power of two")
      assert(hash.r >= 1 and hash.p >= 1 and hash.r * hash.p < 1 << 30, "r or p is out of range")
      local hashcat = encodings.of.hashcat
      local again = #hash.salt < 1000 and encodings.parse(hashcat.prefix .. hashcat.write(hash), "again") or hash
      assert(#hash.key >= 16 and is_same(again, hash), "it is not written as it was read")
    end,
  }
end

function targets.metadata()
  local metadata, seeds = require "lunacl.post.metadata", {}
  for i, directory in ipairs(require("spec.support.vectors").directories) do
    seeds[i] = directory.metadata
  end
  return {
    seeds = seeds,
    words = split '{ } [ ] " : , null true "" \\ \\u0041 \\ud800 /* */ // .5 e3 - "Nonce": "LastPosition":7, "x":{},',
    refusal = "io",
    try = function(input)
      local record = metadata.decode(input, "metadata.json")
      assert(is_same(metadata.decode(metadata.encode(record), "again"), record), "it is not written as it was read")
      local set = require("lunacl.post.dataset").new(record, 2)
      local first, count = set:span(set.files - 1)
      assert(count > 0 and first + count == set.labels, "the files do not hold the labels")
    end,
  }
end

-- An input is a type as a driver spells it. The core takes at most 1,023 bytes of one.
function targets.signatures()
  local take, probed = parameter_taker(), { Pair = { width = 1, size = 8 } }
  return {
    seeds = { "float4*", "unsigned int", "__local half[2][3]*", "Pair (*)[16]", "__read_only image2d_t", "void *" },
    words = split "* [ ] [3] [] (*) ( ) __attribute__((address_space(3))) const __global struct atomic_ 16 3 Pair",
    try = function(input)
      for _, space in ipairs { "global", "constant", "local", "private" } do
        local declaration =
          { space = space, type = input:sub(1, 1023):match "^[^\0]*", name = "x", const = #input % 2 == 0 }
        local unknown, parameter = signature.unknown_type(declaration), signature.parameter(declaration, probed)
        assert(not unknown or not unknown:find "[^%w_ ]", "a probe would hold more than a type's name")
        local entry = { verdict = "right", binary = "b", signatures = { k = { parameter } } }
        assert(is_same(cache_entry.decode(cache_entry.encode(entry)), entry), "the cache would change it")
        take(parameter)
      end
    end,
  }
end

function targets.spirv()
  local take = parameter_taker()
  return {
    seeds = { shell.read "spec/support/spirv/samples.spv" },
    words = { "\21\0\4\0", "\23\0\4\0", "\28\0\4\0", "\30\0\3\0", "\32\0\4\0", "\74\0\3\0", "\255\255\255\255" },
    refusal = "invalid",
    try = function(input)
      for _, parameters in pairs((require("lunacl.runtime.spirv").describe(input))) do
        for _, parameter in ipairs(parameters) do
          take(parameter)
        end
      end
    end,
  }
end

-- An input is tried as a file of the cache, and as the value in one.
function targets.cache()
  local take, key, name = parameter_taker(), "a key for the fuzzer", 0xCBF29CE484222325
  local vector = signature.parameter({ space = "global", type = "half3*", name = "x" }, {})
  local value = cache_entry.encode { verdict = "right", binary = "binary", signatures = { k = { vector, vector } } }
  assert(core.cache_write(key, value), "the cache is off")
  for i = 1, #key do
    name = (name ~ key:byte(i)) * 0x100000001B3
  end
  local path = ("%s/%016x.lunacl"):format(core.cache_folder(), name)
  return {
    seeds = { value, shell.read(path) },
    words = split "wrong untested local value unsupported float64 uint16 \1 \3 \16 \17",
    try = function(input)
      shell.write(path, input)
      assert((core.cache_read(key) or value) == value, "a damaged file was taken")
      local entry = cache_entry.decode(input)
      for _, parameters in pairs(entry and entry.signatures or {}) do
        for _, parameter in ipairs(parameters) do
          take(parameter)
        end
      end
      return entry ~= nil
    end,
  }
end

function targets.exif()
  return {
    seeds = {
      string.pack("<c4I4I2 I2I2I4I4 I2I2I4I4", "II*\0", 8, 2, 0x100, 3, 1, 640, 0x112, 3, 1, 6),
      string.pack(">c4I4I2 I2I2I4I4", "MM\0*", 8, 1, 0x112, 4, 1, 8),
    },
    words = split "\1\18 \18\1 \3 \4 \8",
    try = function(input)
      local orientation = require "lunacl.formats.exif"(input)
      assert(orientation >= 1 and orientation <= 8, "there is no such orientation")
      return orientation > 1
    end,
  }
end

-- An input is the variables, a bar and the expression.
function targets.expressions()
  local expressions = require "lunacl.array.expressions"
  return {
    seeds = { "x, y|max(x, 0) * y; // the larger of them", "a|/* twice */ 2 * a\n + fabs(a)" },
    words = split "// /* */ / * \\ ( ) , ; # x T && <<",
    refusal = "invalid",
    try = function(input)
      local variables, text = input:match "^([^|]*)|?(.*)"
      local code = expressions.operator(expressions.check(variables, text, nil, "f"), "int8", "int32").text
      assert(not code:find "%c" and not code:find "/[/*]", "the code would not stay on its line")
    end,
  }
end

targets.tiff = require "spec.formats.tiff_fuzz"
targets.onnx, targets.operators = models.onnx, models.operators

return targets
