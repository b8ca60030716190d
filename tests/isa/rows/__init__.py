"""Rows by family. Each module's `rows(chip)` yields them, with values worked out from the ISA manuals alone."""
