"""An AMD GPU on the network."""
