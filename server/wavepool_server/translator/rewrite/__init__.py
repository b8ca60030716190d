"""Rewrites of a graph that keep its meaning and suit it to the host."""
