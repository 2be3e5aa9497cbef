local encodings = require "lunacl.scrypt.encodings"
local numbers = require "spec.support.numbers"
local scrypt = require "lunacl.scrypt"
local shell = require "spec.support.shell"

local PASSWORD, CHEAP = "correct horse", 16

-- Made by passlib 1.7.4, libsodium, Django 6.0.3 and Werkzeug 3.1.9; the last with OpenSSL's scrypt.
local THEIRS = {
  phc = "$scrypt$ln=16,r=8,p=1$++//MDEyMzQ1Njc4OWFiYw$P0ko9Q95lIPys8U8zreGdmY9WTo15Fby6vEY90lFuog",
  libsodium = "$7$C6..../....DcHR99BdspeUIr46N6j.6aG03GsAjQtQilrBaGy0.FB$rBgbgo6FlrcfjJRChoC4/pDtDvT9MvfnXTlMQReo9uB",
  django = "scrypt$16384$8oXV3KRtjlTGVi5uxF4kpv$8$5$oX2+uNCxWmLkAcWS43nyJorlXQxjdP9u3hBQxyks091WK+3HkRvQ4KYL9qflL9pd\z
    E3Og4ghEG26gqxOZSRhKLQ==",
  werkzeug = "scrypt:32768:8:1$jyggymw0gDs9ijIB$754d721b607bf5d0703a78fa8160259e803a336047d96d2b08298f548ddd97c81a6f\z
    767aa10923982a4db1808dbc60975d2c1a80b3dc03aaadcdc103e1a9a313",
  hashcat = "SCRYPT:16384:8:1:cGVwcGVyIDg=:YKnR6uf2hepZ2nO97QIg5mjrx0E0VyhZV5EqkPh61Ms=",
}

describe("a password hash", function()
  for _, format in ipairs(encodings.NAMES) do
    it(("in the %s format is read, written back the same, and made"):format(format), function()
      local encoding = encodings.of[format]
      assert.same({ true, false }, scrypt.verify({ PASSWORD, "wrong" }, THEIRS[format]))
      assert.equal(THEIRS[format], encoding.prefix .. encoding.write(encodings.parse(THEIRS[format], "it")))
      local ours = scrypt.hash({ "a\0b", "a\0b" }, { format = format, n = CHEAP })
      assert.is_true(ours[1] ~= ours[2] and ours[1]:sub(1, #encoding.prefix) == encoding.prefix)
      assert.same({ true, false }, scrypt.verify({ "a\0b", "a" }, ours))
    end)
  end

  it("is a PHC string by default, and reads the same with a line's end after it", function()
    local hash = scrypt.hash(PASSWORD)
    assert.matches("^%$scrypt%$ln=16,r=8,p=1%$" .. ("[%w+/]"):rep(22) .. "%$" .. ("[%w+/]"):rep(43) .. "$", hash)
    assert.is_true(scrypt.verify(PASSWORD, hash .. "\r\n"))
    assert.is_false(scrypt.verify("", hash))
  end)

  it("is read as AdonisJS, PowerDNS and Ory Kratos spell it", function()
    local adonis = "$scrypt$n=16384,r=8,p=1$MDEyMzQ1Njc4OWFiY2RlZg$FWKdUzYyGFO8b1pswB1pDynval9o3soPrtD6L5dmLMtejoC1K7p\z
      RqwfQ4ti9cC168U9mblORAmWn2nZ5ymGdwQ"
    local powerdns = "$scrypt$ln=10,p=1,r=8$MDEyMzQ1Njc4OWFiY2RlZg==$1bDcvh7usZWjoS2exkyC6BKB8Z1cyO6fMFyQJ/h6c/M="
    local hashes = { adonis, powerdns, (powerdns:gsub("ln=10,p=1,r=8", "ln=1024,r=8,p=1")) }
    assert.same({ true, true, true }, scrypt.verify("tiger-lily", hashes))
    assert.same({ false, false, false }, scrypt.verify("tiger-lilies", hashes))
    for length = 0, #powerdns - 2 do -- without only its padding, it is whole
      assert.raises("invalid", "encoded", scrypt.verify, "tiger-lily", powerdns:sub(1, length))
    end
  end)

  it("is the same with a capital N, in the base64 of URLs, or with libsodium's NUL", function()
    for spelling, format in pairs {
      [THEIRS.phc:gsub("ln=16,r=8,p=1", "r=8,p=1,N=65536")] = "phc",
      [THEIRS.phc:gsub("[+/]", { ["+"] = "-", ["/"] = "_" })] = "phc",
      [THEIRS.libsodium .. "\0"] = "libsodium",
    } do
      assert.same(encodings.parse(THEIRS[format], "it"), encodings.parse(spelling, "it"))
    end
  end)

  it("is checked among others of other costs", function()
    local hashes = scrypt.hash({ "b", "a" }, { n = CHEAP })
    table.insert(hashes, 1, scrypt.hash("a", { n = 4, r = 1 }))
    assert.same({ true, false, true }, scrypt.verify("a", hashes))
    assert.same({}, scrypt.verify({}, {}))
    assert.raises("invalid", "3 hashes for 2 passwords", scrypt.verify, { "a", "b" }, hashes)
  end)

  it("goes to and from the real passlib", function()
    local python = shell.python "passlib.hash"
    local code = "import sys; from passlib.hash import scrypt\n\z
      print(scrypt.verify('pä', sys.argv[1]), scrypt.using(rounds=5, parallelism=3).hash('pä'))"
    local verdict, theirs = python(code, scrypt.hash("pä", { n = CHEAP })):match "(%S+) (%S+)"
    assert.same({ "True", true }, { verdict, scrypt.verify("pä", theirs) })
  end)

  it("goes to and from the real libsodium", function()
    local python = shell.python "ctypes; ctypes.CDLL('libsodium.so.23')"
    local code = [[
import ctypes, sys
sodium, made, size = ctypes.CDLL("libsodium.so.23"), ctypes.create_string_buffer(102), ctypes.c_ulonglong
sodium.sodium_init()
sodium.crypto_pwhash_scryptsalsa208sha256_str(made, b"pw", size(2), size(32768), size(1 << 24))
print(sodium.crypto_pwhash_scryptsalsa208sha256_str_verify(sys.argv[1].encode(), b"pw", size(2)), made.value.decode())]]
    local verdict, theirs = python(code, scrypt.hash("pw", { format = "libsodium", n = CHEAP })):match "(%S+) (%S+)"
    assert.same({ "0", true }, { verdict, scrypt.verify("pw", theirs) })
  end)

  it("that is malformed is an error that names the cause, and does not quote it", function()
    for part, encoded in pairs {
      ["starts with none of"] = "hunter2",
      ["its fields are not $scrypt$ln="] = "$scrypt$r=8$abc",
      ["its key has 27 bytes"] = THEIRS.phc:sub(1, -8),
      ["its salt is cut short, or is not base64"] = THEIRS.phc:gsub("MDE", "M-E"),
      ["its key is cut short, or is not base64"] = THEIRS.phc .. "==",
      ["it gives n twice"] = THEIRS.phc:gsub("ln=16", "ln=16,n=65536"),
      ["it gives r twice"] = THEIRS.phc:gsub("p=1", "r=8"),
      ["its parameter p is missing"] = THEIRS.phc:gsub(",p=1", ""),
      ["a parameter that is not"] = THEIRS.phc:gsub("p=1", "p=1,pepper=1"),
      ["got 14"] = THEIRS.phc:gsub("ln=16", "n=14"),
      ["got 1000"] = THEIRS.phc:gsub("ln=16", "ln=1000"),
      ["n must be a power of two"] = THEIRS.werkzeug:gsub("32768", "32767"),
      ["r must be"] = THEIRS.django:gsub("%$8%$", "$0$"),
      ["got 1e+30"] = THEIRS.hashcat:gsub("16384", "1" .. ("0"):rep(30)),
    } do
      assert.raises("invalid", { "encoded", part }, scrypt.verify, PASSWORD, encoded)
    end
    assert.is_nil(select(2, pcall(scrypt.verify, "", "hunter2")):find "hunter2")
  end)

  it("that is cut or changed anywhere is refused, or is another hash", function()
    local random = numbers.generator(3)
    for _, whole in pairs(THEIRS) do
      local original = encodings.parse(whole, "it")
      for place = 1, #whole do
        assert.raises("invalid", "it", encodings.parse, whole:sub(1, place - 1), "it")
        local changed = whole:sub(1, place - 1) .. random.pick { "!", "-", "\0" } .. whole:sub(place + 1)
        local ok, hash = pcall(encodings.parse, changed, "it")
        local is_another = ok and hash.salt .. hash.key ~= original.salt .. original.key
        assert.is_true(ok and is_another or not ok and hash:find "lunacl: invalid" ~= nil)
      end
    end
  end)

  it("with any one byte of its key changed does not match", function()
    local hash, changed = encodings.parse(scrypt.hash(PASSWORD, { n = CHEAP }), "it"), {}
    local key = hash.key
    for place = 1, #key do
      hash.key = key:sub(1, place - 1) .. string.char(key:byte(place) ~ 1 << place % 8) .. key:sub(place + 1)
      changed[place] = encodings.of.phc.prefix .. encodings.of.phc.write(hash)
    end
    for _, matches in ipairs(scrypt.verify(PASSWORD, changed)) do
      assert.is_false(matches)
    end
  end)

  it("in a list is checked at its own cost, though others differ in only one parameter", function()
    local hashes = {}
    for i, cost in ipairs { { 16, 1, 1 }, { 32, 1, 1 }, { 16, 2, 1 }, { 16, 1, 2 } } do
      hashes[i] = scrypt.hash(PASSWORD, { n = cost[1], r = cost[2], p = cost[3] })
    end
    assert.same({ true, true, true, true }, scrypt.verify(PASSWORD, hashes))
  end)

  it("that asks for too much is refused before any work, unless the limit is raised", function()
    assert.raises("invalid", "max_memory is 1 GiB", scrypt.verify, "", (THEIRS.phc:gsub("ln=16", "ln=30")))
    assert.raises("invalid", "max_work", scrypt.verify, "", (THEIRS.phc:gsub("p=1", "p=9999")))
    assert.raises("invalid", "need 12800 bytes", scrypt.hash, "", { n = 2, r = 1, p = 100, max_memory = 12799 })
    assert.raises("invalid", "max_work is 100", scrypt.hash, "", { n = CHEAP, max_work = 100 })
    assert.is_true(scrypt.verify("", scrypt.hash("", { n = CHEAP }), { max_work = 128, max_memory = 16384 }))
  end)
end)
