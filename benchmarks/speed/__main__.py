"""Run each contender in a process of its own, and print a Markdown table."""

import argparse
import importlib
import importlib.util
import json
import os
import resource
import statistics
import subprocess
import sys
import time
from typing import Any

from benchmarks.speed.rows import ROWS, Row

_SECONDS = 1.5  # of warm calls, after at least three


def measure(row: Row, contender: str, seed: int) -> dict[str, float]:
    """Time one contender in this process."""
    module, name = row.contenders[contender].split(":")
    work = getattr(importlib.import_module(f"benchmarks.speed.{module}"), name)(
        *row.arguments, *[seed] * bool(row.cold)
    )
    times: list[float] = []
    while not times or (not row.cold and (len(times) < 4 or sum(times[1:]) < _SECONDS)):
        began = time.perf_counter()
        check = float(work())
        times.append(time.perf_counter() - began)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {
        "time": statistics.median(times[1:] or times) / row.repeats,
        "first": times[0],
        "peak": peak,
        "check": check,
    }


def in_new_process(name: str, contender: str) -> dict[str, float] | str:
    """The contender's figures, the median over seeds if the row is cold, or why there are none."""
    # These two pin an old, slow BLAS kernel on some machines, which would be unfair to NumPy.
    environment = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    runs = []
    for seed in range(ROWS[name].cold or 1):
        command = [sys.executable, "-m", "benchmarks.speed", name, "--child", contender, "--seed", str(seed)]
        done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        if done.returncode:
            last = done.stderr.strip().splitlines()[-1]
            return "not installed" if last.startswith("ModuleNotFoundError") else f"failed: {last}"
        runs.append(json.loads(done.stdout.splitlines()[-1]))
    return {figure: statistics.median(run[figure] for run in runs) for figure in runs[0]}


def duration(seconds: float) -> str:
    return next(
        f"{seconds / size:.3g} {unit}"
        for size, unit in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"))
        if seconds >= size or size == 1e-6
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"by default all: {', '.join(ROWS)}")
    parser.add_argument("--only", help="run just this contender")
    parser.add_argument("--json", help="also write the figures to this file")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    parser.add_argument("--seed", type=int, default=0, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(json.dumps(measure(ROWS[options.rows[0]], options.child, options.seed)))
        return
    print("| Work | Contender | Time | jann is | First call | Peak memory | Result |\n|---|---|--:|--:|--:|--:|--:|")
    figures: dict[str, Any] = {}
    for name in options.rows or ROWS:
        row = ROWS[name]
        figures[row.title] = found = {}
        for contender in [options.only] if options.only else row.contenders:
            result = in_new_process(name, contender)
            title = row.title if contender == "jann" else ""
            if isinstance(result, str):
                print(f"| {title} | {contender} | {result} | | | | |", flush=True)
                continue
            found[contender] = result
            ratio = f"{result['time'] / found['jann']['time']:.3g}x" if "jann" in found and not title else ""
            cells = [
                duration(result["time"]),
                ratio,
                duration(result["first"]),
                f"{result['peak']:.0f} MB",
                f"{result['check']:.4g}",
            ]
            print(f"| {title} | {contender} | {' | '.join(cells)} |", flush=True)
    if options.json:
        with open(options.json, "w") as file:
            json.dump(figures, file, indent=1)


main()
