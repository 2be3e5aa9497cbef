local cl = require "lunacl"
local conv = require "lunacl.conv"
local numbers = require "spec.support.numbers"
local parse_taps = require "lunacl.cli.taps_file"
local shell = require "spec.support.shell"

local dev = cl.device()

describe("lunacl filter", function()
  it("blurs a picture, and leaves its alpha", function()
    local folder <close> = shell.folder()
    local image = dev:random({ 4, 20, 30 }, { seed = 1, dtype = "uint8" })
    cl.save(folder / "in.png", image)
    assert.equal("", shell.run("bin/lunacl filter %s %s --gaussian 3", folder / "in.png", folder / "out.png"))
    local result = cl.load(folder / "out.png")
    assert.close_to(numbers.flat(conv.filter2d(image:slice(1, 3), conv.gaussian(3))), result:slice(1, 3), 0.003)
    assert.equal(image[4]:read(), result[4]:read())
  end)

  it("finds edges, and takes taps from a file", function()
    local folder <close> = shell.folder()
    cl.save(folder / "in.png", dev:array({ { 0, 0, 10 }, { 0, 0, 10 } }, "uint8"))
    shell.run("bin/lunacl filter %s %s --sobel", folder / "in.png", folder / "edges.png")
    assert.same({ 0, 40, 40 }, cl.load(folder / "edges.png")[1][1]:totable())
    shell.run(
      "bin/lunacl filter %s %s --taps %s",
      folder / "in.png",
      folder / "x.npy",
      shell.write(folder / "taps", "0 0 -1/4")
    )
    assert.same({ 0, -2.5, -2.5 }, cl.load(folder / "x.npy")[1][1]:totable())
  end)

  it("takes taps from a pipe, and turns a photo upright #posix", function()
    local folder <close> = shell.folder()
    cl.save(folder / "in.jpg", dev:array({ { 0, 0, 0 }, { 200, 200, 200 } }, "uint8"), { quality = 100 })
    local exif = "Exif\0\0MM\0*" .. string.pack(">I4I2 I2I2I4I2I2 I4", 8, 1, 0x0112, 3, 1, 6, 0, 0)
    shell.write(
      folder / "in.jpg",
      "\255\216\255\225" .. string.pack(">I2", #exif + 2) .. exif .. shell.read(folder / "in.jpg"):sub(3)
    )
    shell.run("echo 1/2 | bin/lunacl filter %s %s --taps /dev/stdin", folder / "in.jpg", folder / "out.png")
    assert.same({ 1, 3, 2 }, cl.load(folder / "out.png").shape)
    assert.close_to({ 100, 0, 100, 0, 100, 0 }, cl.load(folder / "out.png"), 0.02)
  end)

  it("says in one line what is wrong", function()
    assert.same(
      { "lunacl: io: cannot read no.png: No such file or directory\n", 1 },
      { shell.try "bin/lunacl filter no.png x.png --sobel" }
    )
    assert.contains(shell.try "bin/lunacl filter no.png x.png", "give one of --gaussian")
  end)
end)

describe("a file of taps", function()
  it("reads the same however it was typed or saved", function()
    for _, saved in ipairs {
      "1 -0.5\n2 3",
      "\239\187\191# a comment\r\n 1, -.5,\r\n\r\n2,3e0\r\n",
      "1;-0,5\n2;3\n",
      '"1"\t"-1/2"\r+2\t3',
      "\t1 \t-0.5\t\n\t2\t 3",
      "1,\t-0.5\n2,\t3",
      "1\t−0,5\n2\t3",
    } do
      assert.same({ { 1, -0.5 }, { 2, 3 } }, parse_taps(saved, "taps"))
    end
  end)

  it("names the line at fault", function()
    assert.raises("invalid", 'taps, line 2: "x" is not a finite number', parse_taps, "1 2\n3 x", "taps")
    assert.raises("invalid", "line 3: the row has 1 taps", parse_taps, "1 2\n\n3", "taps")
    assert.raises("invalid", '"" is not', parse_taps, "1,,2", "taps")
    assert.raises("invalid", '"" is not', parse_taps, "1\t\t-1", "taps")
    assert.raises("invalid", "line 2: the row starts after 0 tabs", parse_taps, "\t1\t2\n1\t2\t", "taps")
    assert.raises("invalid", '"#DIV/0!" is not', parse_taps, "#DIV/0!,1\n2,3", "taps")
    assert.raises("invalid", "holds no taps", parse_taps, "# nothing\n", "taps")
  end)
end)
