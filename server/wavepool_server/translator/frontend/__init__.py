"""From GPU instructions to the IR."""
