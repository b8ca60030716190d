"""A stand-in for ROCm's hipcc, which builds host and device code together."""
