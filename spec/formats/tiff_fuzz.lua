-- A target for spec/fuzz/targets.lua. What loads must come back the same when it is saved.
local cl = require "lunacl"
local shell = require "spec.support.shell"
local tiff_of = require "spec.formats.tiff_writer"

return function(folder)
  local path, words = folder / "a.tif", { "MM\0*", "II+\0" }
  for _, tag in ipairs { 258, 259, 262, 266, 274, 284, 317, 320, 322, 338, 339, 347, 530, 32997, 34675 } do
    words[#words + 1] = ("<I2I2I4I4"):pack(tag, 3, 1, 2)
  end
  cl.save(path, cl.device():buffer("uint16", { 4, 3, 2 }))
  return {
    seeds = {
      shell.read(path),
      tiff_of({ kind = 1 }, { bits = 12, pixels = "abc", orientation = 6 }, {}),
      tiff_of { photometric = 3, bits = 1, palette = { 1, 2, 3, 4, 5, 6 } },
      tiff_of { photometric = 6, samples = 3, height = 2, pixels = "yyyybr" },
      tiff_of { photometric = 5, samples = 5, compression = 32773, pixels = "\247x" },
      tiff_of { tile = 16, bits = 16, format = 3, compression = 32773, pixels = ("\129x"):rep(4) },
    },
    words = words,
    refusal = "io",
    try = function(input)
      local loaded <close> = cl.load(shell.write(path, input), { max_bytes = 1 << 16, orient = true })
      cl.save(path, loaded)
      local again <close> = cl.load(path)
      assert(again:describe() == loaded:describe() and again:read() == loaded:read(), "it is not saved as it was read")
    end,
  }
end
