"""The checkers, one module each."""
