"""Timing contenders side by side in one process."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import jax


def timed(*functions: Callable[[], Any], fewest: int = 3) -> list[tuple[float, float]]:
    """Each function's first time and the median of at least ``fewest`` later ones, taking turns."""
    times: list[list[float]] = [[] for _ in functions]
    while len(times[0]) <= fewest or (len(times[0]) < 200 and sum(sum(own[1:]) for own in times) < 0.25):
        for function, own in zip(functions, times, strict=True):
            began = time.perf_counter()
            jax.block_until_ready(function())
            own.append(time.perf_counter() - began)
    return [(own[0], statistics.median(own[1:])) for own in times]
