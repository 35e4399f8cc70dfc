"""For each kind of work, the same case in jann and in its peer."""

import functools
from typing import Any, NamedTuple

import jax
import optax

import jann
from benchmarks.random_cases.cases import ACCURACY, CROSS_ENTROPY, Case
from benchmarks.speed import control as rollouts
from benchmarks.speed import plain
from benchmarks.speed.evolution_peers import compiled_loop
from benchmarks.speed.plain import Work
from jann.core.activations import KNOWN

STEPS = 100  # in a run of evolve or train
_RATE, _SIGMA = 1e-3, 0.05


class Contest(NamedTuple):
    case: Case
    label: str
    ours: Work
    peer: Work
    alike: bool = True  # whether the two should give the same numbers


def evaluate(seed: int, limit: float) -> Contest:
    """Against ``jit(vmap(...))``."""
    case = Case.drawn(seed, limit)
    pop, (objective, x, y) = case.network(case.members), case.table()
    scores, layers = jax.jit(jax.vmap(case.plain_score, (0, None, None))), plain.parameters(pop)
    return Contest(case, case.kind, lambda: jann.evaluate(pop, objective), lambda: scores(layers, x, y))


def evolve(seed: int, limit: float) -> Contest:
    """A whole call, against the same strategy of evosax in one ``scan``."""
    from evosax import algorithms

    case = Case.drawn(seed, limit / 30)
    case = case._replace(members=max(4, case.members + case.members % 2))
    net, (objective, x, y), key = case.network(None), case.table(), jax.random.key(seed)
    layers, sign = plain.parameters(net), -1 if case.kind == ACCURACY else 1
    peers = {"OpenES": "Open_ES", "PGPE": "PGPE", "SNES": "SNES", "GA": "SimpleGA", "CMAES": "CMA_ES"}
    name = list(peers)[seed % len(peers)]
    name, peer = (name, peers[name]) if name != "CMAES" or net.genes <= 300 else ("SepCMAES", "Sep_CMA_ES")
    strategy, algorithm = (
        getattr(jann.strategies, name)(case.members, _SIGMA),
        getattr(algorithms, peer)(case.members, layers),
    )
    start: tuple[Any, ...] = (layers,)
    if name == "GA":
        start = plain.parameters(case.network(case.members)), jax.numpy.full(case.members, 1e9)
    state = algorithm.init(key, *start, algorithm.default_params)
    losses = jax.vmap(lambda member, key, x, y: sign * case.plain_score(member, x, y), (0, None, None, None))
    run = compiled_loop(algorithm, algorithm.default_params, losses, STEPS)

    def ours() -> Any:
        try:
            run = jann.evolve(net, objective, strategy, evaluations=STEPS * case.members, key=seed, progress=False)
        except ValueError as error:  # every member overflowed, which a deep network of exp can, but the run was whole
            if not hasattr(error, "result"):
                raise
            run = error.result
        return run.score

    return Contest(case, f"{case.kind}, {name}", ours, lambda: run(state, key, x, y), alike=False)


def train(seed: int, limit: float) -> Contest:
    """Each member with Adam on all rows, against ``jit(vmap(...))`` of a ``scan``."""
    case = Case.drawn(seed, limit / 100)
    case = case._replace(kind=CROSS_ENTROPY) if case.kind == ACCURACY else case
    pop, (objective, x, y), adam = case.network(case.members), case.table(), optax.adam(_RATE)
    trained = functools.partial(case.plain_training, optimizer=adam, steps=STEPS)
    run, layers = jax.jit(jax.vmap(trained, (0, None, None))), plain.parameters(pop)

    def ours() -> Any:
        return jann.train(pop, objective, adam, steps=STEPS, key=0, progress=False).score

    return Contest(case, case.kind, ours, lambda: run(layers, x, y)[1])


def control(seed: int, limit: float) -> Contest:
    """Swing-up, with an episode for each row, against ``jit(vmap(...))`` of a ``scan``.

    With an even seed the weights are so small that nearly all episodes run to their end.
    """
    case = Case.drawn(seed, limit / 300)
    case = case._replace(sizes=(5, *case.sizes[1:-1], 1), rows=min(case.rows, 256), members=min(case.members, 4096))
    pop = case.network(case.members, output="htan", init="lecun" if seed % 2 else "original")
    objective, key, hidden = jann.Control(jann.envs.SwingUp(), case.rows), jax.random.key(seed), KNOWN[case.hidden]
    returns = jax.jit(jax.vmap(lambda net, key: rollouts.mean_return(net, key, case.rows, hidden.function), (0, None)))
    layers = plain.parameters(pop)
    label = "random policies" if seed % 2 else "full episodes"
    ours, peer = lambda: jann.evaluate(pop, objective, key=seed), lambda: returns(layers, key)
    return Contest(case._replace(kind=label), label, ours, peer, alike=False)


CONTESTS = {contest.__name__: contest for contest in (evaluate, evolve, train, control)}
