// Loops whose length depends on the data.
kernel void collatz(global uint *out) {
  ulong n = get_global_id(0) + 1; uint s = 0;
  while (n != 1) { n = n & 1 ? 3 * n + 1 : n >> 1; s++; }
  out[get_global_id(0)] = s;
}

kernel void gcd(global const uint *a, global const uint *b, global uint *out) {
  uint i = get_global_id(0), x = a[i], y = b[i];
  while (y) { uint t = x % y; x = y; y = t; }
  out[i] = x;
}

kernel void newton(global const double *a, global double *out) {
  uint i = get_global_id(0); double v = a[i] * 1000 + 1, x = v;
  for (int k = 0; k < 100; k++) { double n = 0.5 * (x + v / x); if (fabs(n - x) < 1e-9) break; x = n; }
  out[i] = x;
}

kernel void lengths(global const uchar *text, global uint *out) {
  uint i = get_global_id(0), n = 0;
  while (n < 64 && text[64 * i + n] > 7) n++;
  out[i] = n;
}
