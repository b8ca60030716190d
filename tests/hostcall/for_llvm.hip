// The client has another name here, so that wavepool leaves it alone and the test can point it at LLVM's server.
#define __llvm_rpc_client test_client
#include <hip/hip_runtime.h>

__global__ void print(int *counts) {
  const char *digits = "0123456789012345678901234567890123456789012345678901234567890123456789";
  unsigned id = threadIdx.x;
  if (id % 3 == 0) counts[id] = printf("%u %.2f %s|%lld %s\n", id, id / 4.0, digits + id, -1ll << 40, "end");
  else if (id % 3 == 1) counts[id] = puts(digits + id);
}

__global__ void use_file(const char *path, char *results) {
  FILE *file = fopen(path, "w+");
  fprintf(file, "%0100d\n", 7);
  fputs("second\n", file);
  fseek(file, 1, SEEK_SET);
  results[0] = fread(results + 8, 1, 100, file);
  fgets(results + 108, 20, file);
  results[1] = ftell(file), results[2] = fgetc(file), results[3] = feof(file);
  clearerr(file);
  results[4] = feof(file), results[5] = ungetc('u', file), results[6] = fflush(file), results[7] = fclose(file);
}
