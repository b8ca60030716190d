"""The checkers, and the profile and coverage, which watch waves in the same way. `checker` has their interface."""

from collections.abc import Iterable, Sequence

from wavepool.errors import InvalidArgument
from wavepool.v1 import session_pb2 as pb

from ..memory import AddressSpace
from ..translator.backend.llvm import Module
from . import observing
from .checker import Checker
from .checkers.bounds import Bounds
from .checkers.divergence import Divergence
from .checkers.fence import Fence
from .checkers.global_race import GlobalRace
from .checkers.global_uninit import GlobalUninit
from .checkers.leak import Leak
from .checkers.nan import Nan
from .checkers.race import Race
from .checkers.uninit import Uninit
from .checkers.wait_states import WaitStates
from .checkers.waitcnt import Waitcnt
from .counting import Counting
from .coverage import Coverage
from .findings import Findings
from .hub import Checks
from .profile import Profile
from .taint import Taint

# In the order that their hooks run, so that a cause is reported before what follows from it.
CHECKERS: tuple[type[Checker], ...] = (
    Waitcnt,
    WaitStates,
    Bounds,
    Divergence,
    Race,
    GlobalRace,
    Uninit,
    GlobalUninit,
    Nan,
    Fence,
    Leak,
)
_WATCHERS: tuple[type[Checker], ...] = (*CHECKERS, Profile, Coverage, Taint, Counting)
_EVERYTHING = {each.name: each for each in _WATCHERS}


def choose(names: Iterable[str]) -> list[type[Checker]]:
    """The checkers with these names, where "all" is each whose findings are always bugs."""
    known, chosen = {each.name: [each] for each in CHECKERS}, list[type[Checker]]()
    known["all"] = [each for each in CHECKERS if each.always_a_bug]
    for name in names:
        if name not in known:
            raise InvalidArgument(f"unknown checker {name[:200]!r}; the checkers are {', '.join(known)}")
        chosen += known[name]
    return chosen


def for_session(request: pb.Open, memory: AddressSpace) -> Checks:
    wanted = set(choose(request.check))
    if request.profile:
        wanted.add(Profile)
    if request.coverage:
        wanted.add(Coverage)
    wanted |= {service for each in wanted for service in each.needs}
    findings = Findings(request.suppress, [each.name for each in CHECKERS], keep_going=request.keep_going)
    classes = [each for each in _EVERYTHING.values() if each in wanted]
    return Checks(classes, memory, findings, reports_waits=request.reports_waits)


def emit(module: Module, symbol: str, names: Sequence[str]) -> None:
    """A translator's job: the native halves of these checkers, as one routine."""
    observing.emit(module, symbol, [_EVERYTHING[name] for name in names])
