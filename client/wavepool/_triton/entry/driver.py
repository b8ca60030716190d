import os

from triton.backends.driver import DriverBase


class ChosenByEnvironment(DriverBase):
    @classmethod
    def is_active(cls) -> bool:
        return os.environ.get("TRITON_DEFAULT_BACKEND") == "wavepool"

    def __new__(cls) -> DriverBase:
        from wavepool._api.connect import connect
        from wavepool._triton.settings import Settings, check_version, with_environment

        check_version()
        from wavepool._triton.driver import Driver

        driver = Driver(Settings.choose(), lambda: connect(**with_environment({})))
        driver.take_over()
        return driver


ChosenByEnvironment.__abstractmethods__ = frozenset()

# Triton makes its driver at the first launch, but a program asks PyTorch for "cuda" before that.
if ChosenByEnvironment.is_active():
    from wavepool._triton import cuda

    cuda.redirect_for_good()
