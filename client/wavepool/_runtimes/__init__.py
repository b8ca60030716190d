"""The drop-in libraries that programs run on under `wavepool exec`."""
