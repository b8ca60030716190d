// Each work-item has a record of its own.
typedef struct { double x, y, z, vx, vy, vz; } Particle;

kernel void particles(global Particle *p, double dt) {
  size_t i = get_global_id(0);
  Particle q = p[i];
  q.vz -= 9.8 * dt; q.x += q.vx * dt; q.y += q.vy * dt; q.z += q.vz * dt;
  if (q.z < 0) q.z = -q.z, q.vz = -0.9 * q.vz;
  p[i] = q;
}

kernel void mat3(global const double *a, global const double *b, global double *c) {
  uint i = get_global_id(0);
  double x[9], y[9];
  for (int k = 0; k < 9; k++) x[k] = a[9 * i + k], y[k] = b[9 * i + k];
  for (int r = 0; r < 3; r++)
    for (int s = 0; s < 3; s++) c[9 * i + 3 * r + s] = x[3*r] * y[s] + x[3*r+1] * y[3+s] + x[3*r+2] * y[6+s];
}

kernel void normalize3(global const float *a, global float *c) {
  int i = get_global_id(0);
  float x = a[3*i], y = a[3*i+1], z = a[3*i+2], s = 1 / sqrt(x*x+y*y+z*z+1);
  c[3*i] = x*s; c[3*i+1] = y*s; c[3*i+2] = z*s;
}

kernel void kmeans(global const float *p, global const float *c, global int *out, int k) {
  int i = get_global_id(0), best = 0; float least = 1e30f;
  for (int j = 0; j < k; j++) { float d = 0;
    for (int m = 0; m < 5; m++) { float t = p[5*i+m] - c[5*j+m]; d += t * t; }
    if (d < least) least = d, best = j; }
  out[i] = best;
}

// The arrays may overlap, as far as the compiler knows, so loads and stores alternate.
kernel void recolour(global const uchar *a, global uchar *c) {
  uint i = get_global_id(0);
  c[3*i] = a[3*i+2]; c[3*i+1] = 255 - a[3*i+1]; c[3*i+2] = a[3*i];
}
