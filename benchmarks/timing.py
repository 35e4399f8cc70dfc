"""Timing contenders side by side in one process."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import jax


def _seconds(function: Callable[[], Any]) -> float:
    began = time.perf_counter()
    jax.block_until_ready(function())
    return time.perf_counter() - began


def timed(*functions: Callable[[], Any], rounds: int = 3) -> list[tuple[float, float]]:
    """Each function's first time and its median later time.

    They take turns of several calls, and the first of a turn does not count: XLA frees a call's memory after the
    result is ready, which would otherwise slow the next contender. Calls of over half a second are not repeated.
    """
    firsts, times = [_seconds(function) for function in functions], [[] for _ in functions]
    for _ in range(rounds):
        for function, own in zip(functions, times, strict=True):
            turn = [_seconds(function)]
            while turn[0] < 0.5 and (len(turn) < 3 or sum(turn) < 0.03):
                turn.append(_seconds(function))
            own += turn[1:] or turn
    return [(first, statistics.median(own)) for first, own in zip(firsts, times, strict=True)]
