"""Events, as `torch.cuda` has them. Launches have finished when they return, so the host's clock serves."""

import time


class Event:
    def __init__(self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> None:
        self.seconds: float | None = None

    def record(self, stream: object = None) -> None:
        self.seconds = time.perf_counter()

    def elapsed_time(self, end_event: "Event") -> float:
        """In milliseconds."""
        if self.seconds is None or end_event.seconds is None:
            raise ValueError("both events must have been recorded")
        return (end_event.seconds - self.seconds) * 1000

    def query(self) -> bool:
        return True

    def synchronize(self) -> None:
        """It has happened already."""

    def wait(self, stream: object = None) -> None:
        """It has happened already."""
