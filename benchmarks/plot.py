"""Draws each kernel's ratio to native OpenCL."""

from pathlib import Path

import matplotlib.pyplot as plt
from measuring import TARGETS, Row


def draw(rows: list[Row], path: Path) -> None:
    figure, axes = plt.subplots(figsize=(9, 3.4), layout="constrained")
    for target, marker in zip(TARGETS, "ox", strict=True):
        own = [row for row in rows if row.name.startswith(f"{target} ") and row.baseline]
        axes.plot([row.name.split()[1] for row in own], [row.figure for row in own], marker, label=target)
    axes.axhline(1, color="grey", linewidth=1)
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(ylabel="time over native OpenCL's", title="One thread. Below the line, wavepool is faster.")
    axes.tick_params("x", rotation=60)
    axes.grid(alpha=0.25)
    axes.legend()
    figure.savefig(path, dpi=100)
