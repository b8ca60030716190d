// Needs every kind of relocation: data pointers, calls, the GOT, constructors in order of priority, and debug lines.
#define KERNEL extern "C" [[clang::amdgpu_kernel]] __attribute__((visibility("default"))) void
int table[3] = {7, 8, 9}, zeroed[1000];
int *second = &table[1];
static const int squares[] = {0, 1, 4, 9};
extern __attribute__((visibility("default"))) int outside;
__attribute__((constructor(200))) static void later() { *(volatile int *)zeroed *= 10; }
__attribute__((constructor(101))) static void sooner() { *(volatile int *)zeroed += 3; }
__attribute__((noinline)) int plus_second(int x) { return x + *second; }
KERNEL gather(int *out, int n) {
  out[0] = plus_second(squares[n]);
  out[1] = zeroed[0] + zeroed[999];
  out[2] = outside;
}
