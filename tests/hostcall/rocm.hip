// Built against AMD's device libraries, with none of wavepool's headers.
#define KERNEL extern "C" __attribute__((global)) void
extern "C" __attribute__((device)) int printf(const char *, ...);
extern "C" __attribute__((device)) unsigned long __ockl_dm_alloc(unsigned long);
extern "C" __attribute__((device)) void __ockl_dm_dealloc(unsigned long);

#define ID (__builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x())

KERNEL print(int *counts) {
  const char *digits = "0123456789012345678901234567890123456789012345678901234567890123456789";
  if (ID % 3) counts[ID] = printf("%d %-5.2s|%s|%*.1f\n", -(int)ID, "abc", digits + ID % 70, 7, ID / 2.0);
}

KERNEL use_heap(unsigned *results) {
  unsigned count = ID ? 1 + ID % 9 : 1 << 20;
  volatile unsigned *block = (unsigned *)__ockl_dm_alloc(4 * count);
  block[0] = 1;
  block[count - 1] = ID;
  __builtin_amdgcn_s_barrier();
  results[ID] = block[count - 1];
  __ockl_dm_dealloc((unsigned long)block);
}
