"""The stages that a region goes through, in order."""

from collections.abc import Callable

from ..ir.region import Region
from .frontend import phases
from .jobs import RegionJob
from .rewrite import blends, choices, extremes, gathers, idioms, origins, phis, rolling, subwords

# Between `lift` and the back end, whose result is the stage "llvm".
REWRITES: dict[str, Callable[[Region], None]] = {
    "prune": Region.prune,
    "blends": blends.drop,
    "pairs": phis.pair_up,
    "idioms": idioms.replace,
    "extremes": extremes.provide,
    "choices": choices.settle,
    "gathers": gathers.widen,
    "subwords": subwords.simplify,
    "origins": origins.split,
    "inductions": phis.split_inductions,
    "passes": rolling.roll,
}
NAMES = ("lift", *REWRITES)


def run(
    job: RegionJob, after: Callable[[str, Region], None] = lambda name, region: None
) -> list[tuple[RegionJob, Region]]:
    """The job's region, and those of its phases. `after` is shown each after each stage."""
    regions = phases.build(job)
    for _, region in regions:
        after("lift", region)
        for name, rewrite in REWRITES.items():
            rewrite(region)
            after(name, region)
    return regions
