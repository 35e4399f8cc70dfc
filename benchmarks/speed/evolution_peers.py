"""The same searches in evosax, pycma and EvoX."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from benchmarks.speed import plain
from benchmarks.speed.evolution import BATCH, CHECK_EVERY, GA_SIGMA, MEMBERS, RATE, SIGMA, start
from benchmarks.speed.plain import Work
from benchmarks.speed.rows import CMA_GENERATIONS, GENERATIONS
from examples.fashion_mnist import load


def compiled_loop(
    algorithm: Any, params: Any, losses: Callable[..., jax.Array], generations: int
) -> Callable[..., Any]:
    """``run(state, key, *data)``: generations of an evosax algorithm in one ``scan``."""

    def run(state: Any, key: jax.Array, *data: Any) -> Any:
        def generation(state: Any, key: jax.Array) -> tuple[Any, None]:
            ask, score, tell = jax.random.split(key, 3)
            members, state = algorithm.ask(ask, state, params)
            return algorithm.tell(tell, members, losses(members, score, *data), state, params)[0], None

        return jax.lax.scan(generation, state, jax.random.split(key, generations))[0]

    return jax.jit(run)


def _batch_losses(members: Any, key: jax.Array, x: jax.Array, y: jax.Array) -> jax.Array:
    rows = jax.random.randint(key, (BATCH,), 0, len(x))
    return jax.vmap(plain.loss, (0, None, None))(members, x[rows], y[rows])


def _open_es(seed: int, generations: int) -> tuple[Any, Any, Callable[..., Any]]:
    from evosax.algorithms import Open_ES

    layers = plain.parameters(start(seed))
    algorithm = Open_ES(MEMBERS, layers, optimizer=optax.adam(RATE), std_schedule=optax.constant_schedule(SIGMA))
    state = algorithm.init(jax.random.key(seed), layers, algorithm.default_params)
    return algorithm, state, compiled_loop(algorithm, algorithm.default_params, _batch_losses, generations)


def _small_data() -> tuple[jax.Array, ...]:
    return tuple(jnp.asarray(part[:2000]) for part in load("t10k"))


def open_es() -> Work:
    (algorithm, state, run), data = _open_es(0, GENERATIONS), _small_data()
    return lambda: plain.loss(algorithm.get_mean(run(state, jax.random.key(0), *data)), *data)


def ga() -> Work:
    from evosax.algorithms import SimpleGA

    layers, data = plain.parameters(start()), _small_data()
    algorithm = SimpleGA(MEMBERS, layers, std_schedule=optax.constant_schedule(GA_SIGMA))
    params = algorithm.default_params.replace(crossover_rate=0.5)
    members = jax.tree.map(lambda leaf: jnp.stack([leaf] * MEMBERS), layers)
    state = algorithm.init(jax.random.key(0), members, jnp.full(MEMBERS, 1e9), params)
    run = compiled_loop(algorithm, params, _batch_losses, GENERATIONS)
    return lambda: plain.loss(algorithm.get_best_solution(run(state, jax.random.key(0), *data)), *data)


def to_80(seed: int) -> Work:
    import evosax.algorithms  # noqa: F401  (importing is not timed)

    data, (x, y) = jax.device_put((load("train"), load("t10k")))
    accuracy = jax.jit(lambda layers, x, y: (plain.logits(layers, x).argmax(1) == y).mean())

    def work() -> float:
        algorithm, state, run = _open_es(seed, CHECK_EVERY)
        for block in range(100):
            state = run(state, jax.random.key(block), *data)
            if (score := float(accuracy(algorithm.get_mean(state), x, y))) >= 0.8:
                break
        return score

    return work


def cma(genes: int) -> Work:
    from evosax.algorithms import CMA_ES

    algorithm = CMA_ES(32, jnp.ones(genes))
    params = algorithm.default_params.replace(std_init=0.5)
    state = algorithm.init(jax.random.key(0), jnp.ones(genes), params)
    run = compiled_loop(algorithm, params, lambda members, key: (members**2).sum(1), CMA_GENERATIONS)
    return lambda: np.square(run(state, jax.random.key(0)).mean).sum()


def pycma(genes: int) -> Work:
    import cma

    def work() -> float:
        search = cma.CMAEvolutionStrategy(np.ones(genes), 0.5, {"popsize": 32, "verbose": -9, "seed": 1})
        for _ in range(CMA_GENERATIONS):
            members = search.ask()
            search.tell(members, np.square(members).sum(1).tolist())
        return np.square(search.mean).sum()

    return work


def evox() -> Work:
    import torch
    from evox.algorithms.so.es_variants.virtual_lora_es import VirtualLoRAES
    from evox.problems.neuroevolution.virtual_lora_problem import VirtualLoRAProblem
    from evox.workflows import StdWorkflow

    x, y = (torch.tensor(part[:2000]) for part in load("t10k"))
    model = torch.nn.Sequential(torch.nn.Linear(784, 64), torch.nn.Tanh(), torch.nn.Linear(64, 10))
    batches = torch.utils.data.DataLoader(
        torch.utils.data.TensorDataset(x, y.long()), BATCH, shuffle=True, drop_last=True
    )
    problem = VirtualLoRAProblem(model, batches, torch.nn.CrossEntropyLoss(reduction="none"), lora_rank=1)
    shapes, first = (
        [tuple(p.shape) for p in model.parameters()],
        torch.nn.utils.parameters_to_vector(model.parameters()).detach(),
    )

    @torch.no_grad()
    def work() -> float:
        workflow = StdWorkflow(VirtualLoRAES(shapes, 1, MEMBERS, first.clone(), RATE, SIGMA, "adam"), problem)
        for _ in range(GENERATIONS):
            workflow.step()
        torch.nn.utils.vector_to_parameters(workflow.algorithm.center, model.parameters())
        return torch.nn.functional.cross_entropy(model(x), y.long()).item()

    return work
