"""What Triton imports on every start, of any version, wherever wavepool is installed.

So these modules are light, cannot fail, and do nothing unless TRITON_DEFAULT_BACKEND chooses wavepool. Triton wants
exactly one concrete class in each, and so each is made concrete whatever abstract methods its base may gain.
"""
