"""The Triton back end: a driver and a launcher. The compiler is Triton's own, for AMD."""
