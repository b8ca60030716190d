"""What the translator learns about a graph, without changing it."""
