"""Emits a region: one function that takes a whole wave through many blocks, with its registers in the host's."""
