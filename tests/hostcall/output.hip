#include <hip/hip_runtime.h>

#define ID (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void ids() { printf("work-item %u\n", ID); }

__global__ void divergent(int *counts) {
  const char *digits = "0123456789012345678901234567890123456789012345678901234567890123456789"
                       "0123456789012345678901234567890123456789012345678901234567890123456789";
  if (ID % 3 == 0) counts[ID] = printf(ID % 2 ? "%u odd %s\n" : "%u even %.4s\n", ID, digits + ID);
  else if (ID % 3 == 1) counts[ID] = fprintf(ID % 2 ? stdout : stderr, "%u %g %s%s\n", ID, ID / 4.0, "", "x");
}

__global__ void formats(const char *unterminated) {
  char text[8], local[] = "local";
  __shared__ char shared[3];
  shared[0] = 'l', shared[1] = 'd', shared[2] = 0;
  int count;
  printf("%hhd %hu %ld %llx %zu %c %%\n", 255, 65537, -(1l << 40), ~0ull, sizeof local, 'w');
  printf("%5.1f|%-8.2e|%a|%Lg|%*.*d\n", 2.25f, 1234.5, 1.0, 0.5L, -6, 3, 7);
  printf("%s %s %s %.*s %ls %p\n", local, shared, (char *)nullptr, 3, unterminated, L"wïde", (void *)16);
  printf("four%n\n", &count);
  int length = snprintf(text, sizeof text, "%d-%s", count, "truncated");
  printf("%d %s\n", length, text);
  puts("puts"), putchar('c'), fputs("fputs\n", stdout), fputs("error\n", stderr);
}

__global__ void print(const char *format) { printf(format, 0); }
__global__ void write_bytes(const char *data, size_t size) { fwrite(data, 1, size, stdout); }

__global__ void flood(const char *data, size_t size, unsigned rounds, unsigned *progress) {
  for (; *progress < rounds; atomicAdd(progress, 1)) fwrite(data, 1, size, stdout);
}

__global__ void chatter() {
  for (;;) printf("%u\n", ID);
}

__global__ void leave(int status) {
  while (!__any(ID == 70)) __builtin_amdgcn_s_sleep(1);
  if (ID == 70) printf("leaving\n"), exit(status);
}

__global__ void give_up() {
  if (ID == 69) abort();
}

__global__ void insist(unsigned limit) { assert(ID < limit); }

__global__ void use_heap(unsigned *sums) {
  unsigned count = 1 + ID % 50 * 50, *block = (unsigned *)calloc(count, sizeof *block);
  block[count - 1] += ID;
  block = (unsigned *)realloc(block, 2 * count * sizeof *block);
  block[2 * count - 1] = 1;
  __syncthreads();
  sums[ID] = block[count - 1] + block[2 * count - 1];
  free(block);
}

__global__ void allocate(size_t size, void **block) { *block = malloc(size); }
__global__ void release(void *block) { free(block); }
__global__ void poke(char *block, size_t at) { block[at] = 1; }
