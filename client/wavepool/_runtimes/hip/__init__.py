"""Our own HIP runtime: libamdhip64 and libhiprtc, for programs that have no ROCm."""
