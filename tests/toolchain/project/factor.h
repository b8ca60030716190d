#ifdef SEPARATE
__device__ int scale(int value);
#else
__device__ inline int scale(int value) { return value * __AMDGCN_WAVEFRONT_SIZE; }
#endif
