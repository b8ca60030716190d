"""Memory instructions. Importing this registers their meanings."""

from . import buffer, caches, flat, lds, permute, scalar, transposing, typed, wave_sync

__all__ = ["buffer", "caches", "flat", "lds", "permute", "scalar", "transposing", "typed", "wave_sync"]
