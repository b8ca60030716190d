"""The drop-in libhsa-runtime64: a C shim in the program, and the launcher that answers its calls."""
