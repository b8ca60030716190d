"""What the gateway tells a worker about its session."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    session_id: str = ""
    threads: int = 1
    contested_cores: int | None = None  # all the cores, if waves could take them all and so could translators
    tier: str = "auto"
    strict_translation: bool = False
    compute_units: int = 8
    agents_per_target: int = 2
    max_object_bytes: int = 256 << 20
    max_queue_size: int = 1 << 17
    heartbeat_seconds: float = 5.0
