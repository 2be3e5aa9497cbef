local child = require "spec.support.child"
local cl = require "lunacl"
local numbers = require "spec.support.numbers"

local dev = cl.device()

-- Small numbers that differ from place to place.
local function pattern(dtype, shape)
  local x, values = dev:empty(dtype, shape), {}
  for i = 1, #x do
    values[i] = i * 37 % 101
  end
  return x:write(values)
end

describe("an image", function()
  it("gives back its buffer, in every format and type that the device lists", function()
    local tried = 0
    for type, shape in pairs {
      image1d = { 7 },
      image1d_array = { 2, 7 },
      image2d = { 3, 7 },
      image2d_array = { 2, 3, 7 },
      image3d = { 2, 3, 7 },
    } do
      for _, format in ipairs(dev:image_formats(type)) do
        shape[#shape + 1] = format.channels
        local x = pattern(format.dtype, shape)
        shape[#shape] = nil
        local image <close> =
          dev:image(x, { type = type, order = format.order, normalized = format.normalized, channels_last = true })
        assert.same({ type, shape, format.order }, { image.type, image.shape, image.order })
        assert.equal(x:read(), image:to_buffer():read(), tostring(image))
        tried = tried + 1
      end
    end
    assert.is_true(tried >= 5 * 11) -- which OpenCL requires
  end)

  it("takes its type and channels from a buffer's axes, and comes back so arranged", function()
    for _, case in ipairs {
      { { 5 }, "image1d", { 5 }, 1 },
      { { 3, 5 }, "image2d", { 3, 5 }, 1 },
      { { 1, 3, 5 }, "image2d", { 3, 5 }, 1 },
      { { 3, 2, 5 }, "image2d", { 2, 5 }, 3 },
      { { 4, 3, 5 }, "image2d", { 3, 5 }, 4 },
      { { 4, 2, 3, 5 }, "image3d", { 2, 3, 5 }, 4 },
      { { 6, 3, 5 }, "image3d", { 6, 3, 5 }, 1, { type = "image3d_t" } },
      { { 4, 5 }, "image1d", { 5 }, 4, { type = "image1d" } },
    } do
      local x = pattern("float32", case[1])
      local image = dev:image(x, case[5])
      assert.same({ case[2], case[3], case[4], "float32" }, { image.type, image.shape, image.channels, image.dtype })
      assert.same(x:totable(), image:to_buffer():totable())
    end
  end)

  it("is made from any view and from SVM, and is written again", function()
    local x = pattern("float32", { 4, 6, 5 })
    for _, view in ipairs { x:flip(3), x:permute(1, 3, 2), x[2], x:view(2, { 4, 2, 3 }), x[1][1]:expand { 4, 5 } } do
      assert.same(view:totable(), dev:image(view):to_buffer():totable())
    end
    local odd = x:view(2, { 2, 3, 4 })
    assert.same(odd:totable(), dev:image(odd, { channels_last = true }):to_buffer():totable())
    local shared = (dev:info().svm and dev.svm or dev.buffer)(dev, "float32", { 6, 5 }):write(x[3]:read())
    assert.equal(x[3]:read(), dev:image(x[1]):write(shared):to_buffer():read())
  end)

  it("starts as zeroes, also on a recycled block", function()
    dev:image(pattern("uint8", { 4, 3, 5 })):free()
    local image = dev:image { dtype = "uint8", channels = 4, shape = { 3, 5 } }
    assert.same({ { 4, 3, 5 }, ("\0"):rep(60) }, { image:to_buffer().shape, image:to_buffer():read() })
    assert.same({ { 0, 0 } }, dev:image({ shape = { 1, 2 } }):to_buffer():totable())
  end)

  it("says what it is", function()
    local image = dev:image { dtype = "uint8", order = "bgra", shape = { 3, 5 } }
    assert.equal("image2d_t normalized uint8[3, 5], bgra on " .. dev.name, tostring(image))
    assert.same({ 60, 4, true, dev }, { image.bytes, image.channels, image.normalized, image.device })
    image:free()
    assert.contains(image, "(freed)")
    assert.raises("invalid", "the image was freed", image.to_buffer, image)
  end)

  it("of an unsupported format is an error that lists the supported ones", function()
    for part, form in pairs {
      ["no image2d_t of float64"] = { shape = { 2, 2 }, dtype = "float64" },
      ["no image1d_t of normalized int32"] = { shape = 4, dtype = "int32", normalized = true },
    } do
      assert.raises("invalid", { part, "rgba", "normalized uint8", "float32" }, dev.image, dev, form)
    end
  end)

  it("refuses bad arguments by name", function()
    for part, arguments in pairs {
      ["source must be a buffer, or a table"] = { 5 },
      ["1 to 4 channels on its first axis"] = { dev:buffer("uint8", { 8, 8, 3 }) },
      ["shape is [0, 2]"] = { { shape = { 0, 2 } } },
      ["shape is [2, 1000000000]"] = { { shape = { 2, 1000000000 } } },
      ["an image3d_t on"] = { { shape = { 2, 2 }, type = "image3d" } },
      ["shape must be"] = { {} },
      ["channels must be an integer from 1 to 4"] = { { shape = 2, channels = 5 } },
      ["order bgra is for 4 channels, but there are 1"] = { dev:buffer("uint8", 8), { order = "bgra" } },
      ["order must be one of"] = { { shape = 2, order = "cmyk" } },
      ["type must be one of"] = { { shape = 2, type = "cube" } },
      ['unknown option "width"'] = { { width = 2 } },
      ["unexpected argument"] = { { shape = 2 }, {} },
    } do
      assert.raises("invalid", part, dev.image, dev, table.unpack(arguments))
    end
    local image = dev:image { shape = { 2, 2 } }
    assert.raises("invalid", "source must be float32[2, 2]", image.write, image, dev:buffer("float32", 4))
  end)
end)

describe("a kernel", function()
  local program = dev:program [[
    kernel void at(read_only image2d_t in, sampler_t how, float2 place, global float4 *out) {
      *out = read_imagef(in, how, place);
    }
    kernel void whole(read_only image2d_t in, sampler_t how, global uint4 *out) {
      *out = read_imageui(in, how, (int2)(1, 0));
    }
    kernel void others(read_only image1d_t line, read_only image3d_t cube, read_only image2d_array_t layers,
                       read_only image1d_array_t lines, global float *out) {
      const sampler_t how = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
      out[0] = read_imagef(line, how, 3).y;
      out[1] = read_imagef(cube, how, (int4)(4, 2, 1, 0)).z;
      out[2] = read_imagef(layers, how, (int4)(3, 0, 1, 0)).w;
      out[3] = read_imagef(lines, how, (int2)(1, 2)).x;
    }
    kernel void sharpen(read_only image2d_t in, sampler_t how, write_only image2d_t out) {
      const int2 at = (int2)(get_global_id(0), get_global_id(1));
      write_imagef(out, at, 3 * read_imagef(in, how, at) - read_imagef(in, how, at - (int2)(1, 0)) -
                            read_imagef(in, how, at + (int2)(0, 1)));
    }]]

  local function at(image, options, x, y)
    local out = dev:buffer("float32", 4)
    program:kernel "at"(1, image, dev:sampler(options), { x, y }, out)
    return out:totable()
  end

  it("reads one image and writes another", function()
    local x, out = pattern("float32", { 4, 6, 9 }), dev:image { dtype = "float32", channels = 4, shape = { 6, 9 } }
    program:kernel "sharpen"({ 9, 6 }, dev:image(x), dev:sampler(), out)
    local given, expected = x:totable(), {}
    for c, plane in ipairs(given) do
      for row = 1, 6 do
        for column = 1, 9 do
          expected[((c - 1) * 6 + row - 1) * 9 + column] = 3 * plane[row][column]
            - plane[row][math.max(column - 1, 1)]
            - plane[math.min(row + 1, 6)][column]
        end
      end
    end
    assert.same(expected, numbers.flat(out:to_buffer()))
  end)

  it("sees bytes as 0 to 1, three channels as opaque, and integers as they are if asked", function()
    local colour = dev:array({ { { 0, 255 } }, { { 9, 51 } }, { { 9, 102 } } }, "uint8")
    assert.close_to({ 1, 0.2, 0.4, 1 }, at(dev:image(colour), nil, 1.5, 0.5))
    assert.same({ 0, 0, 0, 1 }, at(dev:image { dtype = "uint8", channels = 3, shape = { 1, 2 } }, nil, 1.5, 0.5))
    local out = dev:buffer("uint32", 4)
    program:kernel "whole"(1, dev:image(colour, { normalized = false }), dev:sampler(), out)
    assert.same({ 255, 51, 102, 1 }, out:totable())
  end)

  it("samples as it is told to", function()
    local image = dev:image(dev:array({ { 1, 2, 3, 4 } }):expand { 4, 1, 4 })
    for _, case in ipairs {
      { 2.5, { filter = "linear" }, 2 },
      { 4, { address = "clamp_to_edge" }, 9 },
      { 0, { address = "clamp" }, 9 },
      { 3, { normalized = true }, 0.6 },
      { 1, { normalized = true, address = "repeat" }, 1.1 },
      { 4, { normalized = true, address = "mirrored_repeat" }, 1.1 },
    } do
      assert.near(case[1], at(image, case[2], case[3], 0.5)[1], 0.01)
    end
  end)

  it("reads images of one and three dimensions, and layers", function()
    local line, cube, out = pattern("float32", { 4, 5 }), pattern("float32", { 4, 2, 3, 5 }), dev:buffer("float32", 4)
    local layers, lines = dev:image(cube, { type = "image2d_array" }), dev:image(line, { type = "image1d_array" })
    program:kernel "others"(1, dev:image(line, { type = "image1d" }), dev:image(cube), layers, lines, out)
    assert.same({ line[2][4], cube[3][2][3][5], cube[4][2][1][4], line[3][2] }, out:totable())
  end)

  it("takes them under a typedef's name, but on PoCL, which would read garbage", function()
    local renamed = dev:kernel [[
      typedef image2d_t Picture;
      typedef sampler_t How;
      kernel void f(Picture in, How how, global float *out) { *out = read_imagef(in, how, (int2)(0)).x; }]]
    local image, out = dev:image(dev:array { { 7 } }), dev:buffer("float32", 1)
    if dev.platform == "Portable Computing Language" then
      return assert.raises("invalid", "under a typedef's name", renamed, 1, image, dev:sampler(), out)
    end
    renamed(1, image, dev:sampler(), out)
    assert.equal(7, out[1])
    assert.raises("invalid", "must be an image2d_t", renamed, 1, dev:image { shape = 4 }, dev:sampler(), out)
  end)

  it("still has an image and a sampler that are freed once it is queued", function()
    local image, sampler, out = dev:image(dev:array { { 7 } }), dev:sampler(), dev:buffer("float32", 4)
    program:kernel "at"(1, image, sampler, { 0, 0 }, out)
    image:free()
    sampler:free()
    dev:image(dev:array { { 8 } })
    assert.equal(7, out[1])
  end)

  it("checks images and samplers against its signature", function()
    local kernel, out = program:kernel "whole", dev:buffer("uint32", 4)
    local image, sampler = dev:image { shape = { 1, 1 } }, dev:sampler()
    local gone = { dev:image { shape = { 1, 1 } }, dev:sampler() }
    gone[1]:free()
    gone[2]:free()
    for part, arguments in pairs {
      ["must be an image, got a lunacl.Buffer"] = { out, sampler, out },
      ["must be an image, got false"] = { false, sampler, out },
      ["must be an image2d_t, got an image3d_t"] = { dev:image { shape = { 2, 2, 2 } }, sampler, out },
      ["is an image that was freed"] = { gone[1], sampler, out },
      ["must be a sampler, got 5"] = { image, 5, out },
      ["is a sampler that was freed"] = { image, gone[2], out },
      ["must be a buffer, got a lunacl.Image"] = { image, sampler, image },
    } do
      assert.raises("invalid", part, kernel, 1, table.unpack(arguments))
    end
    assert.raises("invalid", "is of a type", dev:kernel "kernel void f(read_only image1d_buffer_t a) {}", 1, image)
    assert.raises("invalid", "needs normalized = true", dev.sampler, dev, { address = "repeat" })
    assert.raises("invalid", "filter must be one of", dev.sampler, dev, { filter = "cubic" })
  end)
end)

describe("the memory of images", function()
  it("counts, is collected when it is short, and is named when it runs out", function()
    child.run({}, function(own)
      local device, form = own.device(), { shape = { 256, 256 }, channels = 4 }
      device:set_limit(3 << 20)
      device:set_early_collection(false)
      for width = 1, 20 do
        device:image { shape = { 256, 256 - width }, channels = 4 }
      end
      assert.is_true(device:memory().retries > 0)
      local kept = { device:image(form), device:image(form), device:image(form) }
      assert.raises("out_of_memory", { "an image of float32[256, 256, 4]", "(image)" }, device.image, device, form)
      assert.equal(3 << 20, device:memory().used)
      device:reset()
      assert.same({ true, 0 }, { kept[1].freed, device:memory().used })
    end)
  end)

  it("is committed at once, on a device that has less than it reports", function()
    child.run({ faults = { real_memory = 3 << 20 } }, function(own)
      local device = own.device()
      for width = 1, 9 do
        device:image { shape = { 256, 256 - width }, channels = 4 }
      end
      local large = { shape = { 512, 512 }, channels = 4 }
      assert.raises("out_of_memory", "CL_MEM_OBJECT_ALLOCATION_FAILURE", device.image, device, large)
    end)
  end)

  it("needs little more than the image's own to rearrange planes", function()
    child.run({}, function(own)
      local device = own.device()
      local bytes = require("lunacl.system").random(3 * 500 * 512)
      device:set_limit(500 * 512 * 7 + 15000)
      for _, type in ipairs { "image2d", "image1d_array", "image3d" } do
        local shape = type == "image3d" and { 3, 250, 2, 512 } or { 3, 500, 512 }
        local x = device:empty("uint8", shape):write(bytes)
        local image <close> = device:image(x, { type = type })
        x:free()
        assert.is_true(bytes == image:to_buffer():read())
      end
    end)
  end)

  it("is not asked for on a device that has no images", function()
    child.run({ faults = { no_images = true } }, function(own)
      local device = own.device()
      assert.raises("invalid", "has no images", device.image, device, { shape = 4 })
      assert.raises("invalid", "has no images", device.sampler, device)
      assert.same({}, device:image_formats())
    end)
  end)
end)
