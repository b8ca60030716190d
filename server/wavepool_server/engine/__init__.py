"""Runs dispatches: their waves, the choice of tier, and what goes wrong."""

from .engine import Engine
from .launch import Launch
from .reports import Fault
from .run import Run

__all__ = ["Engine", "Fault", "Launch", "Run"]
