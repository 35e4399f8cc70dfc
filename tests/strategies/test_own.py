"""A user's own strategy in ``evolve``."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jann
from jann.strategies import Strategy
from jann.strategies.base import Stop, member_noise

NET = jann.writer(jann.perceptron(2, 2, key=0), np.zeros(6))
SPHERE = jann.Loss(lambda net, key: ((jann.reader(net) - 1) ** 2).sum())


class Climber(Strategy):
    def start(self, points, seed):
        return points[0]

    def sample(self, state, members):
        return state.search[None] + self.sigma * member_noise(state, members, len(state.search))

    def update(self, state, ranking, told):
        stop = jnp.where(ranking.losses.min() < 0.02, Stop.CONVERGED, Stop.NONE)
        return state._replace(search=self.sample(state, ranking.order[:4]).mean(0), stop=stop)

    def centre(self, search):
        return search


@dataclass
class Ducked:
    sigma: float = 0.1

    def init(self, genome, key):
        return {"mean": genome, "key": key, "asked": jnp.zeros((16, len(genome))), "count": 0}

    def ask(self, state):
        key, draw = jax.random.split(state["key"])
        asked = state["mean"][None] + self.sigma * jax.random.normal(draw, state["asked"].shape)
        return asked, state | {"key": key, "asked": asked}

    def tell(self, state, losses):
        return state | {"mean": jax.nn.softmax(-20 * losses) @ state["asked"], "count": state["count"] + 1}

    def mean(self, state):
        return state["mean"]


def test_a_subclass_runs_and_its_stop_is_no_divergence():
    result = jann.evolve(NET, SPHERE, Climber(16), generations=200, key=0)
    assert (result.stop, result.score < 0.02) == ("converged", True)
    assert result.steps < 200


def test_a_duck_typed_one_gets_frozen_genes_and_checkpoints(tmp_path):
    def run(generations, sigma=0.1, **options):
        options |= {"key": 0, "frozen": lambda net: net[1].biases}
        return jann.evolve(NET, SPHERE, Ducked(sigma), generations=generations, **options)

    whole = run(60)
    np.testing.assert_allclose(jann.reader(whole.network), [1, 1, 1, 1, 0, 0], atol=0.1)
    assert (whole.strategy, whole.evaluations) == (Ducked(), 60 * 16)
    run(7, checkpoint=tmp_path / "run")
    np.testing.assert_array_equal(run(60, checkpoint=tmp_path / "run").history["mean"], whole.history["mean"])
    with pytest.raises(ValueError, match="different run"):
        run(60, 0.2, checkpoint=tmp_path / "run")


def test_a_duck_typed_one_is_not_told_a_generation_of_failures():
    run = jann.Evolution(NET, maximize=False, strategy=Ducked(), key=0)
    first = jann.reader(run.ask())
    run.tell(np.full(16, np.nan))
    assert np.isfinite(second := jann.reader(run.ask())).all()
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("strategy", [jann.strategies.GA, "cmaes"])
def test_anything_else_is_refused(strategy):
    with pytest.raises(TypeError, match="init, ask, tell, mean"):
        jann.evolve(NET, SPHERE, strategy)
