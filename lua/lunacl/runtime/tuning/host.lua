--- What work on the host's own cores costs, in seconds on a 2 GHz Xeon. lunacl.scrypt.forecast
--- corrects the sums for the machine at hand.
return {
  scrypt = {
    core = 65e-9, -- of Salsa20 or ChaCha in one chain of instructions, whatever the vector's width
    widest_core = 120e-9, -- in an instruction set's widest mixer, which interleaves chains
    fetch = 100e-9, -- of a table entry from memory
    fresh_byte = 0.22e-9, -- the system clears it, and it is wiped
    sha256_block = 0.45e-6,
    thread = 120e-6,
  },
}
