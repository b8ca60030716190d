"""The process that serves one session."""
