// Each group of 256 sorts 512 keys in LDS.
kernel void bitonic(global const uint *in, global uint *out) {
  local uint keys[512];
  uint t = get_local_id(0), base = get_group_id(0) * 512;
  keys[t] = in[base + t], keys[t + 256] = in[base + t + 256];
  for (uint size = 2; size <= 512; size <<= 1)
    for (uint step = size >> 1; step; step >>= 1) {
      barrier(CLK_LOCAL_MEM_FENCE);
      uint at = 2 * t - (t & (step - 1)), a = keys[at], b = keys[at + step];
      if ((a > b) == !(at & size)) keys[at] = b, keys[at + step] = a;
    }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[base + t] = keys[t], out[base + t + 256] = keys[t + 256];
}

// Each work-item sorts 16 keys in a private array.
kernel void insertion(global const uint *in, global uint *out, uint n) {
  uint i = get_global_id(0), keys[48];
  for (uint k = 0; k < n; k++) {
    uint key = in[i * n + k], at = k;
    for (; at && keys[at - 1] > key; at--) keys[at] = keys[at - 1];
    keys[at] = key;
  }
  for (uint k = 0; k < n; k++) out[i * n + k] = keys[k];
}

// The rank of each key in a sorted table.
kernel void search(global const uint *table, global const uint *keys, global uint *out, uint n) {
  uint key = keys[get_global_id(0)], low = 0, high = n;
  while (low < high) {
    uint middle = (low + high) / 2;
    if (table[middle] < key) low = middle + 1;
    else high = middle;
  }
  out[get_global_id(0)] = low;
}

// Inclusive sums within each group of 256.
kernel void scan(global const uint *in, global uint *out) {
  local uint sums[256];
  uint t = get_local_id(0);
  sums[t] = in[get_global_id(0)];
  for (uint step = 1; step < 256; step <<= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    uint before = t >= step ? sums[t - step] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[t] += before;
  }
  out[get_global_id(0)] = sums[t];
}
