"""The wavepool server."""
