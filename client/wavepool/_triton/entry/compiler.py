from triton.backends.compiler import BaseBackend


class NoCompiler(BaseBackend):
    """Only one compiler may claim a target, and Triton's own has claimed AMD's."""

    @staticmethod
    def supports_target(target: object) -> bool:
        return False


NoCompiler.__abstractmethods__ = frozenset()
