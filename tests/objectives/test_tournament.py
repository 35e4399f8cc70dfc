import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jann
from jann.core import randomness
from jann.objectives.base import Round


def players(strengths):
    """Networks that play with the strength of their bias."""
    return jann.writer(jann.perceptron(1, 1), [[0, strength] for strength in strengths])


def strength(net):
    return net[1].biases[..., 0]


def stronger(a, b, key):
    return jnp.sign(strength(a) - strength(b))


def test_a_small_population_plays_everyone_but_itself():
    scores = jann.evaluate(players([3, 1, 4, 0, 2]), jann.Tournament(stronger), key=0)
    assert scores.tolist() == [0.5, -0.5, 1, -1, 0]
    assert jann.evaluate(jann.member(players([3]), 0), jann.Tournament(stronger), key=0) == 0


def test_all_meet_the_same_rivals_with_the_same_keys():
    objective = jann.Tournament(lambda a, b, key: strength(b) + jax.random.uniform(key), rivals=3)
    pop, chosen = players(range(20)), set()
    for key in range(40):
        scores = np.asarray(jann.evaluate(pop, objective, key=key))
        rivals = np.flatnonzero(scores != np.median(scores))
        assert len(rivals) == 3
        chosen.update(rivals)
    assert len(chosen) >= 18


def test_champions_are_the_latest_and_a_fair_sample_of_the_others():
    objective, leaders = jann.Tournament(stronger, champions=3, every=10), players(range(10))
    leaders, kept = [jann.member(leaders, i) for i in range(10)], []
    for key in range(150):
        seed = randomness.seed_of(key, "test")
        memory = objective.enter(leaders[0], None, True, seed)[1]
        for number in range(1, 7):
            memory = objective.remember(Round(seed, 10 * number, memory), leaders[number])
        latest, *others = np.asarray(memory[1].biases)[:, 0].astype(int)
        assert latest == 6 and len(set(others)) == 2
        kept += others
    np.testing.assert_allclose(np.bincount(kept), [50] * 6, atol=20)


def test_self_play_improves():
    net = jann.member(players([0]), 0)
    result = jann.evolve(net, jann.Tournament(stronger, every=5), generations=20, key=0)
    assert result.network[1].biases.item() > 1


def test_bad_uses():
    net = jann.perceptron(1, 1)
    with pytest.raises(ValueError, match="validation"):
        jann.evolve(net, jann.Tournament(stronger), target=1)
    with pytest.raises(ValueError, match=r"no gradient.*jann\.evolve"):
        jann.train(net, jann.Tournament(stronger))
    with pytest.raises(ValueError, match="one number"):
        jann.evaluate(players([1, 2]), jann.Tournament(lambda a, b, key: jnp.ones(2)))
    with pytest.raises(ValueError, match="rivals must be at least 2"):
        jann.Tournament(stronger, rivals=1)
