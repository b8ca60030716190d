"""Reads files of device code: ELF, bundles, code objects and DWARF. Nothing here maps or runs them."""
