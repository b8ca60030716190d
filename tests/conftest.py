import os

# Tests use a server of their own, whose workers are confined as a shared server's are.
for name in ("WAVEPOOL_URL", "WAVEPOOL_TOKEN"):
    os.environ.pop(name, None)
os.environ.setdefault("WAVEPOOL_CONFINE", "1")
os.environ.setdefault("WAVEPOOL_STRICT_TRANSLATION", "1")  # or a lower tier would hide a failed translation
