"""The checkers' native half: the calls that handlers and blocks make when one is on, and the routines they reach."""
