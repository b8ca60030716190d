"""Device memory through ctypes, for the programs that call AMD's prebuilt libraries."""

import ctypes

import numpy as np

_TO_DEVICE, _TO_HOST = 1, 2


class Library:
    """Its functions raise unless they return 0."""

    def __init__(self, name):
        self._library = ctypes.CDLL(name)

    def __getattr__(self, name):
        def call(*arguments):
            status = getattr(self._library, name)(*arguments)
            assert status == 0, f"{name} returned {status}"

        return call


hip = Library("libamdhip64.so.5")


class Array:
    def __init__(self, values):
        self._host, self._as_parameter_ = np.array(values), ctypes.c_void_p()
        self._size = ctypes.c_size_t(self._host.nbytes)
        hip.hipMalloc(ctypes.byref(self._as_parameter_), self._size)
        hip.hipMemcpy(self, self._host.ctypes, self._size, _TO_DEVICE)

    def get(self):
        hip.hipMemcpy(self._host.ctypes, self, self._size, _TO_HOST)
        return self._host
