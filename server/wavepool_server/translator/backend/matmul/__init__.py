"""Emits a MATMUL as a register-blocked kernel.

Operands are laid out in memory first. Then a loop takes one *tile* at a time, a few sums in neighbouring chunks,
through all their terms. A tile's totals stay in registers, and each factor that it loads serves several of them.
"""
