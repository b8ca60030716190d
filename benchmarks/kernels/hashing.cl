// One SHA-256 compression of a 64-byte message for each work-item.
constant uint ROUND[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};
#define RIGHT(x, n) ((x) >> (n) | (x) << (32 - (n)))

kernel void sha256(global const uint *in, global uint *out) {
  uint i = get_global_id(0), w[64];
  uint a = 0x6a09e667, b = 0xbb67ae85, c = 0x3c6ef372, d = 0xa54ff53a;
  uint e = 0x510e527f, f = 0x9b05688c, g = 0x1f83d9ab, h = 0x5be0cd19;
#pragma unroll
  for (int t = 0; t < 64; t++) {
    if (t < 16) {
      w[t] = in[16 * i + t];
    } else {
      uint p = w[t - 15], q = w[t - 2];
      w[t] = w[t - 16] + (RIGHT(p, 7) ^ RIGHT(p, 18) ^ p >> 3) + w[t - 7] + (RIGHT(q, 17) ^ RIGHT(q, 19) ^ q >> 10);
    }
    uint x = h + (RIGHT(e, 6) ^ RIGHT(e, 11) ^ RIGHT(e, 25)) + ((e & f) ^ (~e & g)) + ROUND[t] + w[t];
    uint y = (RIGHT(a, 2) ^ RIGHT(a, 13) ^ RIGHT(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    h = g, g = f, f = e, e = d + x, d = c, c = b, b = a, a = x + y;
  }
  out[i] = a ^ b ^ c ^ d ^ e ^ f ^ g ^ h;
}

// Rounds of a 64-bit mixer.
kernel void mix64(global const ulong *in, global ulong *out, uint rounds) {
  ulong x = in[get_global_id(0)];
  for (uint r = 0; r < rounds; r++) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ul;
    x = (x ^ x >> 27) * 0x94d049bb133111ebul + r;
  }
  out[get_global_id(0)] = x;
}

// A table-driven checksum of 64 bytes for each work-item.
kernel void crc(global const uchar *in, global const uint *table, global uint *out) {
  local uint near[256];
  near[get_local_id(0)] = table[get_local_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  uint i = get_global_id(0), sum = ~0u;
  for (uint k = 0; k < 64; k++) sum = near[(sum ^ in[64 * i + k]) & 255] ^ sum >> 8;
  out[i] = sum;
}
