#include <errno.h>
#include <hip/hip_runtime.h>
#include <wavepool.h>

#define ID (blockIdx.x * blockDim.x + threadIdx.x)

// Odd lanes call `opcode` with 3 * ID bytes of private memory; the others call the next opcode with one byte.
__global__ void call_by_lane(unsigned opcode, unsigned char (*replies)[200], uint64_t *lengths) {
  unsigned char request[300];
  for (unsigned at = 0; at < 3 * ID + 1; at++) request[at] = ID + at;
  if (ID % 5) lengths[ID] = wp_host_call(opcode + !(ID % 2), request, ID % 2 ? 3 * ID : 1, replies[ID], 200);
}

__global__ void call(unsigned opcode, const char *request, size_t size, char *reply, size_t capacity) {
  wp_host_call(opcode, request, size, reply, capacity);
}

__global__ void greet() { printf("hello\n"); }

__global__ void copy(const char *from, const char *to, const char *mode, char *buffer, size_t size, long *results) {
  FILE *source = *from ? fopen(from, "rb") : stdin, *target = source ? fopen(to, mode) : nullptr;
  results[0] = target ? fwrite(buffer, 1, fread(buffer, 1, size, source), target) : -errno;
}

__global__ void unlink(const char *from, const char *to, int *results) {
  results[0] = rename(from, to);
  results[1] = remove(from);
}

__global__ void streams() {
  char line[8];
  FILE *file = fopen("notes.txt", "w+");
  fprintf(file, "%s %d\nsecond line\n", "first", 1);
  printf("%ld\n", ftell(file));
  rewind(file);
  while (fgets(line, sizeof line, file)) printf("[%s]", line);
  printf("%d %d\n", feof(file), ferror(file));
  clearerr(file);
  fseek(file, -5, SEEK_END);
  ungetc(fgetc(file) - 32, file);
  int letter = fgetc(file);
  printf("%d %c %ld\n", feof(file), letter, ftell(file));
  fputc('I', file);
  int flushed = fflush(file), closed = fclose(file);
  printf("%d %d %d\n", flushed, closed, fgetc(file));
  printf("%d\n", rename("notes.txt", "kept.txt"));
  if (!fopen("notes.txt", "r")) perror("notes.txt");
}

__global__ void file_by_lane() {
  char name[16];
  sprintf(name, "%u.txt", ID);
  FILE *file = fopen(name, "w");
  fprintf(file, "%*u", (int)ID, ID);
  fclose(file);
}
