kernel void dgemm(global const double *a, global const double *b, global double *c, uint n) {
  uint col = get_global_id(0), row = get_global_id(1);
  double sum = 0;
  for (uint k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}

// Steps of an orbit: a root and a division in each.
kernel void orbit(global const double *in, global double *out, uint steps) {
  double x = 1 + in[get_global_id(0)], y = 0, vx = 0, vy = 0.8;
  for (uint s = 0; s < steps; s++) {
    double square = x * x + y * y, pull = 0.01 / (square * sqrt(square));
    vx -= pull * x, vy -= pull * y;
    x += 0.01 * vx, y += 0.01 * vy;
  }
  out[get_global_id(0)] = x + y;
}

kernel void logistic(global const double *in, global double *out, uint steps) {
  double x = in[get_global_id(0)], sum = 0;
  for (uint s = 0; s < steps; s++) x = 2.9 * x * (1 - x), sum += x;
  out[get_global_id(0)] = sum;
}

kernel void prices(global const float *in, global float *out) {
  float x = 1 + in[get_global_id(0)];
  out[get_global_id(0)] = exp(-x) * log(x + 1) + sqrt(x) / (1 + x);
}
