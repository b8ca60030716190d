"""From GPU instructions to host code, and the processes and cache that serve it."""
