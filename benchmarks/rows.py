"""Tables of very many rows, beside plain JAX: ``python -m benchmarks.rows``.

The random cases leave these out of ``train``, and never call ``runner``. Each cell has jann's milliseconds, and the
peer's time over that.
"""

from typing import Any

import jax
import optax

import jann
from benchmarks.random_cases.cases import USERS, Case
from benchmarks.speed import plain
from benchmarks.speed.plain import Work
from benchmarks.timing import timed

SHAPES = (12, 150, 2), (40, 96, 96, 6), (500, 64, 10)
ROWS, MEMBERS, STEPS = (15_000, 150_000), 4, 10


def contests(sizes: tuple[int, ...], rows: int) -> list[tuple[Work, Work]]:
    """``runner``, and with a user's loss ``evaluate`` on a population and ``train`` on one network."""
    case, adam = Case(0, sizes, MEMBERS, rows, "htan", USERS), optax.adam(1e-3)
    net, pop, (objective, x, y) = case.network(None), case.network(MEMBERS), case.table()
    one, all_ = plain.parameters(net), plain.parameters(pop)
    outputs, scores = jax.jit(plain.logits), jax.jit(jax.vmap(case.plain_score, (0, None, None)))
    trained: Any = jax.jit(lambda layers, x, y: case.plain_training(layers, x, y, adam, STEPS))
    return [
        (lambda: jann.runner(net, x), lambda: outputs(one, x)),
        (lambda: jann.evaluate(pop, objective), lambda: scores(all_, x, y)),
        (lambda: jann.train(net, objective, adam, steps=STEPS, key=0).score, lambda: trained(one, x, y)),
    ]


def main() -> None:
    print("| Sizes | Rows | `runner` | `evaluate` | `train` |\n|---|--:|--:|--:|--:|")
    for sizes in SHAPES:
        for rows in ROWS:
            times = [[warm for _, warm in timed(*pair, rounds=2)] for pair in contests(sizes, rows)]
            cells = [f"{ours * 1e3:,.1f} ({peer / ours:.2f}x)" for ours, peer in times]
            print(f"| {'-'.join(map(str, sizes))} | {rows:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
