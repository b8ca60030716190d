"""What the gateway tells a worker about its session."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    session_id: str = ""
    threads: int = 1
    tier: str = "auto"
    compute_units: int = 8
    agents_per_target: int = 2
    max_object_bytes: int = 256 << 20
    max_queue_size: int = 1 << 17
    heartbeat_seconds: float = 5.0
