"""Some findings are harmless for a reason that only the surrounding code shows. The engine is asked, once."""

from ...ir.values import Value
from ..runtime.routines import Routine
from .records import VERDICTS, Checks


def excuses(f: Routine, checks_at: Value, site: Value) -> Value:
    """Whether an LDS access is a way to synchronise, or a load from scratch reloads a spilled register."""
    checks, key = f.record(Checks, checks_at), site | 1 << 32
    place = checks.at("verdicts") + 8 * (site * 0x9E3779B1 >> 16 & VERDICTS - 1)
    verdict = f.load(place)
    f.finish(verdict & 1, verdict >> 1 == key)
    answer = f.call(checks.ask, site)
    f.store(place, key << 1 | answer)
    return answer
