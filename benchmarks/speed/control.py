"""Rollouts, in jann and its peers."""

import logging
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jann
from benchmarks.speed import plain
from benchmarks.speed.evolution_peers import compiled_loop
from benchmarks.speed.plain import Work


def _balancers() -> jann.Network:
    """256 cart-pole policies that all last the full 500 steps, so that nothing is gained by ending early."""
    pop = jann.create(4, 16, 2, population=256, key=0, init="original")
    pop = pop.replace(0, weights=pop[0].weights.at[:, :, 0].set(jnp.array([0.1, 0.3, 3.0, 0.8])))
    return pop.replace(1, weights=pop[1].weights.at[:, 0].set(jnp.array([-1.0, 1.0])))


def cart_pole() -> Work:
    import gymnax

    pop, objective = _balancers(), jann.Control(gymnax.make("CartPole-v1"), episodes=4)
    return lambda: np.asarray(jann.evaluate(pop, objective, key=0)).mean()


def evosax_cart_pole() -> Work:
    from evosax.problems import GymnaxProblem
    from evosax.problems.networks import MLP

    policy = MLP((16, 2), output_fn=lambda outputs, key: outputs.argmax(-1))
    problem = GymnaxProblem("CartPole-v1", policy, num_rollouts=4, use_normalize_obs=False)
    key = jax.random.key(0)
    names, state = sorted(problem.sample(key)["params"]), problem.init(key)
    members = {
        "params": {
            name: {"kernel": w, "bias": b} for name, (w, b) in zip(names, plain.parameters(_balancers()), strict=True)
        }
    }
    returns = jax.jit(lambda members, key: problem.eval(key, members, state)[0])
    return lambda: np.abs(returns(members, key)).mean()


def swing_up_generation(sigma: float) -> Work:
    """Three generations by ask, evaluate and tell, which leaves out the closing choice of ``evolve``."""
    objective = jann.Control(jann.envs.SwingUp(), episodes=16, scale=False)
    net, strategy = objective.create(64, 64, init="zeros"), jann.strategies.PGPE(64, sigma, learning_rate=sigma / 10)

    def work() -> float:
        run = jann.Evolution(net, maximize=True, noisy=True, strategy=strategy, key=0)
        for generation in range(3):
            run.tell(jann.evaluate(run.ask(), objective, key=generation))
        return run.result.score

    return work


def evojax_generation(sigma: float) -> Work:
    from evojax.algo import PGPE
    from evojax.policy import MLPPolicy
    from evojax.sim_mgr import SimManager
    from evojax.task.cartpole import CartPoleSwingUp

    quiet = logging.getLogger("quiet")
    policy, task = MLPPolicy(5, [64, 64], 1, logger=quiet), CartPoleSwingUp()
    simulator = SimManager(16, 1, 64, 1, policy, task, task, logger=quiet)
    search = PGPE(
        64, policy.num_params, optimizer="adam", center_learning_rate=sigma / 10, init_stdev=sigma, logger=quiet
    )

    def work() -> float:
        for _ in range(3):
            scores, _ = simulator.eval_params(search.ask(), test=False)
            search.tell(scores)
        return np.mean(scores)

    return work


def to_900(seed: int) -> Work:
    def work() -> float:
        objective = jann.Control(jann.envs.SwingUp())
        return jann.evolve(objective.create(16, key=seed), objective, target=900, key=seed).score

    return work


def mean_return(layers: Any, key: jax.Array, episodes: int, hidden: Any = jnp.tanh) -> jax.Array:
    """The same task under a plain ``scan`` and ``vmap``."""
    env = jann.envs.SwingUp()

    def step(carry: Any, _: None) -> tuple[Any, None]:
        state, seen, alive, total = carry
        state, seen, reward, done = env.step(state, jnp.tanh(plain.logits(layers, seen, hidden)))
        return (state, seen, alive & ~done, total + jnp.where(alive, reward, 0)), None

    return jax.vmap(lambda key: jax.lax.scan(step, (*env.reset(key), True, 0.0), length=1000)[0][3])(
        jax.random.split(key, episodes)
    ).mean()


def evosax_to_900(seed: int) -> Work:
    from evosax.algorithms import CMA_ES

    def work() -> float:
        layers = plain.parameters(jann.create(5, 16, 1, key=seed))
        algorithm = CMA_ES(64, layers)
        params = algorithm.default_params.replace(std_init=0.5)
        state = algorithm.init(jax.random.key(seed), layers, params)
        run = compiled_loop(
            algorithm, params, lambda members, key: -jax.vmap(lambda m: mean_return(m, key, 2))(members), 10
        )
        test = jax.jit(lambda state, key: mean_return(algorithm.get_mean(state), key, 100))
        for block in range(100):
            state = run(state, jax.random.key(1000 * seed + block))
            if (score := float(test(state, jax.random.key(-1 - block)))) >= 900:
                break
        return score

    return work
