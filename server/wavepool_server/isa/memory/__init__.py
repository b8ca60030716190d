"""Memory instructions. Importing this registers their meanings."""

from . import buffer, caches, flat, lds, permute, scalar, typed

__all__ = ["buffer", "caches", "flat", "lds", "permute", "scalar", "typed"]
