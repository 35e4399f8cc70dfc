"""What is compared with what."""

from typing import Any, NamedTuple

CALLS, GENERATIONS, CMA_GENERATIONS = 2000, 50, 100


class Row(NamedTuple):
    title: str
    contenders: dict[str, str]  # name -> module:function
    arguments: tuple[Any, ...] = ()
    repeats: int = 1  # what one call's time is divided by
    cold: int = 0  # if not 0, time the first call, on this many seeds


def _evaluate(sizes: tuple[int, ...], members: int, rows: int, **more: str) -> Row:
    title = f"`evaluate`, {'-'.join(map(str, sizes))}, P {members}, B {rows}"
    return Row(
        title, {"jann": "networks:evaluate", "`jit(vmap(loss))`": "networks:vmapped", **more}, (sizes, members, rows)
    )


def _cma(genes: int) -> Row:
    contenders = {"jann": "evolution:cma", "pycma": "evolution_peers:pycma", "evosax": "evolution_peers:cma"}
    return Row(f"CMA-ES generation, P 32, {genes} genes", contenders, (genes,), CMA_GENERATIONS)


def _swing_up(title: str, sigma: float) -> Row:
    contenders = {"jann": "control:swing_up_generation", "EvoJAX": "control:evojax_generation"}
    return Row(f"Swing-up generation, 5-64-64-1, P 64, 16 episodes, {title}", contenders, (sigma,), 3)


ROWS = {
    "runner": Row(
        "`runner`, 4-5-3, one input",
        {
            "jann": "networks:runner",
            "bare `jit`": "networks:bare",
            "Flax linen": "networks:linen",
            "Equinox": "networks:equinox",
        },
        repeats=CALLS,
    ),
    "evaluate-tiny": _evaluate((4, 5, 3), 4096, 150),
    "evaluate-medium": _evaluate((64, 32, 10), 512, 512),
    "evaluate-wide": _evaluate((784, 64, 10), 256, 256, **{"one product of as many FLOP": "networks:product"}),
    "low-rank": Row(
        "Low-rank ES generation, 784-64-10, P 256, B 128",
        {
            "jann": "evolution:low_rank",
            "evosax OpenES": "evolution_peers:open_es",
            "EvoX low-rank": "evolution_peers:evox",
        },
        repeats=GENERATIONS,
    ),
    "to-80": Row(
        "ES to 80% on Fashion-MNIST, with compiling",
        {"jann": "evolution:to_80", "evosax OpenES": "evolution_peers:to_80"},
        cold=1,
    ),
    "open-es": Row(
        "Full-noise ES generation, 784-64-10, P 256, B 128",
        {"jann": "evolution:open_es", "evosax": "evolution_peers:open_es"},
        repeats=GENERATIONS,
    ),
    "ga": Row(
        "GA generation, 784-64-10, P 256, B 128",
        {"jann": "evolution:ga", "evosax": "evolution_peers:ga"},
        repeats=GENERATIONS,
    ),
    "cma-400": _cma(400),
    "cma-1000": _cma(1000),
    "cart-pole": Row(
        "Cart-pole, 4-16-2, P 256, 4 episodes of 500 steps",
        {"jann": "control:cart_pole", "evosax with gymnax": "control:evosax_cart_pole"},
    ),
    "swing-up": _swing_up("first generations", 0.1),
    "swing-up-full": _swing_up("full-length episodes", 0.005),
    "to-900": Row(
        "Swing-up to 900, 5-16-1, with compiling",
        {"jann": "control:to_900", "evosax CMA-ES": "control:evosax_to_900"},
        cold=9,
    ),
    "train-digits": Row(
        "`train`, digits, 64-32-10, batch 32, 100 epochs",
        {"jann": "training:train", "scikit-learn": "training:sklearn", "hand-written `scan`": "training:scan"},
        ("digits", 32, 32, 100),
    ),
    "train-fashion": Row(
        "`train`, Fashion-MNIST, 784-128-10, batch 200, 10 epochs",
        {"jann": "training:train", "scikit-learn": "training:sklearn", "hand-written `scan`": "training:scan"},
        ("fashion", 128, 200, 10),
    ),
}
