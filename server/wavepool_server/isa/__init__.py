"""The AMDGPU instruction set: targets, encodings, the decoder and what each instruction means."""
