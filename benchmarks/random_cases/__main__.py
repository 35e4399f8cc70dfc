"""Time the cases, and sum them up."""

import argparse
import statistics

import numpy as np

from benchmarks import random_cases
from benchmarks.random_cases.cases import USERS
from benchmarks.random_cases.contests import CONTESTS, Contest
from benchmarks.timing import timed


def ratio_of(contest: Contest) -> float:
    """The peer's time over jann's. Prints the case's row."""
    case, (first, warm), (peer_first, peer_warm) = contest.case, *timed(contest.ours, contest.peer)
    same = contest.alike and np.isclose(contest.ours(), contest.peer(), 1e-3, 1e-3, equal_nan=True).mean()
    cells = [case.seed, "-".join(map(str, case.sizes)), case.members, case.rows, case.hidden, contest.label]
    cells += [f"{warm * 1e3:.3g}", f"{peer_warm / warm:.2f}x", f"{first:.2f} / {peer_first:.2f}"]
    print("|", " | ".join(map(str, cells)), "|", f"{same:.0%} |" if contest.alike else "|", flush=True)
    return peer_warm / warm


def main() -> None:
    parser = argparse.ArgumentParser(description=random_cases.__doc__)
    parser.add_argument("work", nargs="?", choices=CONTESTS, default="evaluate")
    parser.add_argument("--seeds", nargs="+", type=int, help="single cases; by default --count of them from --first")
    parser.add_argument("--first", type=int, default=17_000)
    parser.add_argument("--count", type=int, default=80)
    parser.add_argument("--limit", type=float, default=1e8, help="numbers that vmap may hold in one evaluate")
    options = parser.parse_args()
    print(
        "| Seed | Sizes | Members | Rows | Hidden | Objective | ms | Faster by | First call, s: jann / peer | Equal |"
    )
    print("|--:|---|--:|--:|---|---|--:|--:|--:|--:|")
    groups: dict[str, list[float]] = {}
    for seed in options.seeds or range(options.first, options.first + options.count):
        contest = CONTESTS[options.work](seed, options.limit)
        group = "users' functions" if contest.case.kind == USERS else "built-in objectives"
        try:
            ratio = ratio_of(contest)
        except ValueError as error:
            if not hasattr(error, "result"):
                raise
            print(f"| {seed} | left out: every member overflows, so train stops early |")
        else:
            groups.setdefault(group, []).append(ratio)
    for name, ratios in sorted(groups.items()):
        mean, slower = statistics.geometric_mean(ratios), sum(ratio < 0.9 for ratio in ratios)
        print(f"\n{name}: geometric mean {mean:.2f}x, worst {min(ratios):.2f}x, {slower} of {len(ratios)} below 0.9x")


if __name__ == "__main__":
    main()
