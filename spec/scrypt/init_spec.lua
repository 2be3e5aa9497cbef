local child = require "spec.support.child"
local cl = require "lunacl"
local leave_room = require "spec.support.leave_room"
local numbers = require "spec.support.numbers"
local reference = require "lunacl.scrypt.reference"
local scrypt = require "lunacl.scrypt"
local vectors = require "spec.support.vectors"

local hex, unhex, dev = numbers.hex, numbers.unhex, cl.device()

after_each(function()
  dev:set_limit()
end)

describe("scrypt.derive", function()
  it("matches every known answer #costly", function()
    for _, vector in ipairs(vectors.keys) do
      local options = { n = vector.cost.n, r = vector.cost.r, p = vector.cost.p, length = #vector.key // 2 }
      options.device = dev
      assert.equal(vector.key, hex(scrypt.derive(unhex(vector.password), unhex(vector.salt), options)))
    end
  end)

  it("finishes a hash whose table is larger than the memory left #costly", function()
    dev:set_limit "1MiB"
    assert.equal(vectors.keys[3].key, hex(scrypt.derive("pleaseletmein", "SodiumChloride", { device = dev })))
  end)

  it("says what it would need when not even that fits", function()
    dev:set_limit "1MiB"
    assert.raises(
      "out_of_memory",
      { "n = 1073741824", "1048576 bytes allowed" },
      scrypt.derive,
      "",
      "",
      { n = 1 << 30, device = dev }
    )
  end)

  it("refuses bad arguments", function()
    for part, options in pairs {
      ["n must be a power of two"] = { n = 1000 },
      ["r must be"] = { r = 0 },
      ["r * p"] = { r = 1 << 15, p = 1 << 15 },
      ["length must be"] = { length = 0 },
      ['unknown option "N"'] = { N = 16 },
    } do
      assert.raises("invalid", part, scrypt.derive, "", "", options)
    end
    assert.raises("invalid", "password must be a string", scrypt.derive, 1234, "")
    assert.raises("invalid", "passwords[2]", scrypt.batch, { "a", false }, "")
    assert.raises("invalid", "salts has 1 entries for 2", scrypt.batch, { "a", "b" }, { "s" })
  end)
end)

describe("scrypt.batch", function()
  local function expect_right(count, cost, one_salt)
    local random, passwords, salts = numbers.generator(count), {}, {}
    for i = 1, count do
      passwords[i], salts[i] = random.bytes(random.integer(0, 140)), one_salt or random.bytes(random.integer(0, 70))
    end
    local options = { n = cost.n, r = cost.r, p = cost.p, length = 33, device = dev }
    local keys = scrypt.batch(passwords, one_salt or salts, options)
    assert.equal(count, #keys)
    for i = 1, count do
      assert.equal(reference.key(passwords[i], salts[i], cost, 33), keys[i])
    end
  end

  it("gives each password its own key, with one salt or a salt each", function()
    expect_right(3000, { n = 16, r = 1, p = 2 })
    expect_right(70, { n = 64, r = 8, p = 1 }, "salt")
    expect_right(0, { n = 2, r = 1, p = 1 })
  end)

  it("gives the same in little memory, with more lanes than fit at once, and holds none afterwards", function()
    collectgarbage()
    local before = dev:memory().used
    dev:set_limit(before + 40000)
    expect_right(200, { n = 64, r = 1, p = 1 })
    expect_right(2, { n = 16, r = 1, p = 500 })
    assert.equal(before, dev:memory().used)
  end)

  it("wipes every buffer that held a secret", function()
    child.run({ faults = {} }, function(own, faults)
      local function derive_and_release()
        require("lunacl.scrypt").batch({ "one", "two" }, "salt", { n = 16, r = 1, device = own.device() })
        own.device():trim()
        return faults.counts().unwiped
      end
      derive_and_release() -- the known-answer tests hold no secrets
      faults.set { watch_wipes = true }
      assert.equal(0, derive_and_release())
      own.device():array({ 1 }):free()
      assert.equal(1, derive_and_release())
    end)
  end)
end)

describe("scrypt.labels", function()
  it("matches every known answer, with indices up to 2^64 - 1 #costly", function()
    for _, vector in ipairs(vectors.labels) do
      local commitment, count = unhex(vector.commitment), #vector.labels // 64
      assert.equal(vector.labels, hex(scrypt.labels(commitment, vector.first, count, { n = vector.n, size = 32 })))
      assert.equal(vector.labels:sub(1, 32), hex(scrypt.labels(commitment, vector.first, 1, { n = vector.n })))
    end
  end)

  it("is right across many batches", function()
    local commitment, expected = ("c"):rep(32), {}
    for i = 1, 5000 do
      expected[i] = reference.label(commitment, (1 << 32) - 2500 + i, 4):sub(1, 16)
    end
    leave_room(dev, 300000)
    assert.is_true(table.concat(expected) == scrypt.labels(commitment, (1 << 32) - 2499, 5000, { n = 4 }))
  end)

  it("refuses bad arguments", function()
    local commitment = ("c"):rep(32)
    assert.equal("", scrypt.labels(commitment, 0, 0))
    assert.raises("invalid", "32 binary bytes, got 64", scrypt.labels, commitment:rep(2), 0, 1)
    assert.raises("invalid", "runs past the last index", scrypt.labels, commitment, -1, 2)
    assert.raises("invalid", "size must be one of 16, 32", scrypt.labels, commitment, 0, 1, { size = 8 })
  end)
end)

describe("the host's reference", function()
  it("matches the known answers by itself", function()
    for _, vector in ipairs { table.unpack(vectors.keys, 5) } do
      assert.equal(
        vector.key,
        hex(reference.key(unhex(vector.password), unhex(vector.salt), vector.cost, #vector.key // 2))
      )
    end
    for _, vector in ipairs(vectors.labels) do
      assert.equal(vector.labels:sub(1, 64), hex(reference.label(unhex(vector.commitment), vector.first, vector.n)))
    end
  end)
end)
