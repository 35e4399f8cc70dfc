"""Draw the README's chart: ``python -m benchmarks.chart figures.json docs/images/speed.png``.

The figures come from ``python -m benchmarks.speed --json figures.json``.
"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

# These show a ceiling, and are nothing that a user would run in place of jann.
_CEILINGS = ("one product of as many FLOP",)


def main(source: str, picture: str) -> None:
    bars = {}
    for title, found in json.loads(Path(source).read_text()).items():
        seconds, peer = min(
            (figures["time"], name) for name, figures in found.items() if name not in ("jann", *_CEILINGS)
        )
        bars[title.replace("`", "")] = seconds / found["jann"]["time"], peer.replace("`", "")
    figure = Figure((10, 0.33 * len(bars) + 1), layout="constrained")
    axes = figure.subplots()
    ratios = [ratio for ratio, _ in bars.values()]
    axes.barh(
        list(bars),
        [ratio - 1 for ratio in ratios],
        0.65,
        left=1,
        color=["#2a6fb0" if r >= 1 else "#c8553d" for r in ratios],
    )
    for row, (ratio, peer) in enumerate(bars.values()):
        axes.annotate(
            f"{ratio:.2g}x {peer}", (max(ratio, 1), row), (4, 0), textcoords="offset points", va="center", fontsize=9
        )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(
        xscale="log",
        xlim=(0.7, 8 * max(ratios)),
        ylim=(len(bars) - 0.4, -0.6),
        xlabel="jann's speed over the fastest peer's",
    )
    axes.set_xticks([1, 2, 5, 10, 20, 50], ["1x", "2x", "5x", "10x", "20x", "50x"])
    axes.tick_params(which="minor", length=0)
    axes.tick_params("y", length=0, labelsize=9)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
