"""One table of tests over every strategy."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jann
from jann.strategies import ARS, CMAES, DE, GA, PGPE, SNES, LowRankES, OpenES, SepCMAES

GRADIENT_STYLE = [OpenES, LowRankES, PGPE, ARS, SNES]
DISTRIBUTIONS = [*GRADIENT_STYLE, CMAES, SepCMAES]
ALL = [*DISTRIBUTIONS, GA, DE]
every = pytest.mark.parametrize("kind", ALL)

SIZE = 16
NET = jann.writer(jann.perceptron(2, 2, key=0), np.zeros(6))
OPTIMUM = np.float32([1, -1, 0.5, -0.5, 0.25, 0.75])


def sphere(genomes):
    return ((np.asarray(genomes, float) - OPTIMUM) ** 2).sum(-1)


def run(strategy, state, generations, loss=sphere):
    for _ in range(generations):
        genomes, state = strategy.ask(state)
        state = strategy.tell(state, loss(genomes))
    return state


def begun(kind, key=0, **options):
    strategy = kind(population=SIZE, **{"sigma": 0.2} | options)
    return strategy, strategy.init(NET, key=key)


def padded(losses):
    return np.append(losses, np.arange(SIZE - len(losses)) + 100.0)


@every
@pytest.mark.parametrize("offset", [0, 1e9])
def test_converges_also_on_losses_that_float32_cannot_tell_apart(kind, offset):
    strategy, state = begun(kind)
    state = run(strategy, state, 300, lambda genomes: offset + sphere(genomes))
    assert sphere(strategy.best(state)) < 0.03
    assert sphere(strategy.mean(state)) < 0.03
    np.testing.assert_allclose(state.best_loss, offset + sphere(strategy.best(state)), rtol=1e-3, atol=1e-9)


@every
def test_types_and_shapes_never_change(kind):
    strategy, first = begun(kind)
    later = run(strategy, first, 2)
    assert jax.tree.map(jax.typeof, first) == jax.tree.map(jax.typeof, later)


@every
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_types_never_change_under_x64(kind, dtype):
    strategy = kind(population=SIZE)

    def steps(net):
        first = strategy.init(net, key=0)
        genomes, state = strategy.ask(first)
        losses = (genomes.astype("float64") ** 2).sum(1)
        return genomes, first, strategy.tell(state, losses), strategy.tell(state, losses, genomes / 2)

    with jax.enable_x64(True):
        genomes, *states = jax.eval_shape(steps, jax.tree.map(lambda leaf: np.asarray(leaf, dtype), NET))
    assert genomes.dtype == dtype
    chex.assert_trees_all_equal_shapes_and_dtypes(*states)
    assert {leaf.dtype.name for leaf in jax.tree.leaves(states) if leaf.dtype.kind == "f"} == {dtype}


@every
def test_another_seed_sigma_or_start_is_not_traced_again(kind, monkeypatch):
    run(*begun(kind), 1)
    for method in ("start", "sample", "update"):
        monkeypatch.setattr(kind, method, lambda *_: pytest.fail("traced again"))
    strategy = kind(population=SIZE, sigma=1)
    assert run(strategy, strategy.init(jann.writer(NET, OPTIMUM), key=5), 3).generation == 3


@every
def test_a_scan_under_jit_takes_the_same_steps(kind):
    strategy, state = begun(kind)

    def step(state, _):
        genomes, state = strategy.ask(state)
        return strategy.tell(state, ((genomes - OPTIMUM[None]) ** 2).sum(1)), None

    scanned = jax.jit(lambda key: jax.lax.scan(step, strategy.init(NET, key=key), length=5)[0])(0)
    np.testing.assert_allclose(strategy.mean(scanned), strategy.mean(run(strategy, state, 5)), atol=1e-4)


@every
def test_seeds(kind):
    before = np.random.get_state()[1].copy()
    same, again, other = (run(*begun(kind, key), 3) for key in (0, 0, 1))
    chex.assert_trees_all_equal(same, again)
    assert not np.array_equal(same.best, other.best)
    np.testing.assert_array_equal(np.random.get_state()[1], before)


@every
def test_asking_twice_gives_the_same_genomes(kind):
    strategy, state = begun(kind)
    genomes, state = strategy.ask(state)
    assert genomes.shape == (SIZE, 6)
    np.testing.assert_array_equal(strategy.ask(state)[0], genomes)


@every
@pytest.mark.parametrize("failure", [np.nan, np.inf, -np.inf])
def test_a_failure_ranks_last_and_is_counted(kind, failure):
    strategy, state = begun(kind)
    failed = strategy.tell(state, padded([1, failure, 3, 2]))
    assert (failed.failures, failed.best_loss) == (1, 1)
    np.testing.assert_allclose(strategy.best(failed), strategy.ask(state)[0][0], atol=1e-6)
    assert np.isfinite(strategy.ask(failed)[0]).all()
    # ARS goes by values and not ranks, and puts a failure half the range beyond the worst.
    worst = strategy.tell(state, padded([1, 111 + 55, 3, 2]))
    np.testing.assert_allclose(strategy.mean(failed), strategy.mean(worst), atol=1e-6)


@every
def test_a_generation_of_failures_is_skipped(kind):
    strategy, state = begun(kind)
    state = run(strategy, state, 3)
    after = strategy.tell(state, np.full(SIZE, np.nan))
    assert (after.failures, after.best_loss, after.reason) == (SIZE, state.best_loss, None)
    np.testing.assert_array_equal(strategy.mean(after), strategy.mean(state))
    np.testing.assert_array_equal(strategy.best(after), strategy.best(state))
    assert sphere(strategy.best(run(strategy, after, 300))) < 0.03


@pytest.mark.parametrize("kind", DISTRIBUTIONS)
def test_ties_leave_the_mean_alone_despite_momentum(kind):
    strategy, state = begun(kind)
    state = run(strategy, state, 3)
    np.testing.assert_array_equal(strategy.mean(strategy.tell(state, np.ones(SIZE))), strategy.mean(state))


@pytest.mark.parametrize("kind", [OpenES, LowRankES, PGPE, ARS])
def test_tied_pairs_give_no_gradient(kind):
    strategy, state = begun(kind)
    np.testing.assert_array_equal(strategy.mean(strategy.tell(state, np.arange(SIZE) // 2)), np.zeros(6))


@every
@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e9, 1e-3), (-1e9, 1e-3), (0, 1e-60), (1e300, 1e299)])
def test_the_best_is_never_lost_even_if_float32_cannot_tell(kind, offset, scale):
    strategy, state = begun(kind)
    best = strategy.ask(state)[0][1]
    for losses in ([5, 0, 7, 9], [4, 3, 8, 6]):
        state = strategy.tell(state, offset + scale * padded(losses))
    np.testing.assert_allclose(strategy.best(state), best, atol=1e-6)
    better = strategy.ask(state)[0][2]
    state = strategy.tell(state, offset + scale * padded([4, 3, -1, 6]))
    np.testing.assert_allclose(strategy.best(state), better, atol=1e-6)


@every
@pytest.mark.parametrize("size", [1, 2, 3, 7])
def test_odd_sizes_work_or_are_refused_by_name(kind, size):
    if size < (4 if kind is DE else 2) or (size % 2 and kind in (OpenES, LowRankES, PGPE, ARS)):
        with pytest.raises(ValueError, match=r"at least \d|even number from \d"):
            kind(population=size)
        return
    strategy = kind(population=size, sigma=0.2)
    state = run(strategy, strategy.init(NET, key=0), 100)
    assert sphere(strategy.best(state)) < sphere(np.zeros(6)) / 2
    assert np.isfinite(strategy.ask(state)[0]).all()


@every
@pytest.mark.parametrize("loss", [sphere, lambda genomes: np.asarray(genomes, float).sum(1)], ids=["sphere", "slope"])
def test_no_breakdown_in_a_long_run(kind, loss):
    strategy, state = begun(kind)
    state = run(strategy, state, 5000 if kind is CMAES else 1000, loss)
    assert np.isfinite(strategy.ask(state)[0]).all()
    assert np.isfinite([strategy.mean(state), strategy.best(state)]).all()
    if kind in (CMAES, SepCMAES):
        assert state.reason is not None


@pytest.mark.parametrize("kind", GRADIENT_STYLE)
def test_a_huge_learning_rate_is_a_stop_reason(kind):
    strategy, state = begun(kind, learning_rate=1e9)
    state = run(strategy, state, 2)
    assert state.reason == "diverged"
    np.testing.assert_array_equal(strategy.mean(state), np.zeros(6))


@every
def test_bounds_and_frozen_genes(kind):
    start, frozen = np.float32([0, 0, -0.0, 3.3, 0, 0]), np.array([0, 0, 1, 1, 0, 0], bool)
    strategy = kind(population=SIZE, sigma=0.1, bounds=(-0.5, [0.5, 0.5, 0.5, 0.5, np.inf, np.inf]))

    def watched(genomes):
        genomes = np.asarray(genomes)
        assert (genomes[:, frozen].view(np.uint32) == start[frozen].view(np.uint32)).all()
        assert genomes[:, ~frozen].min() >= -0.5 and genomes[:, :2].max() <= 0.5
        return sphere(genomes)

    state = run(strategy, strategy.init(jann.writer(NET, start), key=0, frozen=frozen), 300, watched)
    found = np.stack([strategy.best(state), strategy.mean(state)])
    watched(found)
    np.testing.assert_allclose(found[0], [0.5, -0.5, 0, 3.3, 0.25, 0.75], atol=0.12)


@every
def test_genomes_handed_back(kind):
    strategy, state = begun(kind)
    genomes = np.asarray(strategy.ask(state)[0])
    plain, unchanged = strategy.tell(state, sphere(genomes)), strategy.tell(state, sphere(genomes), genomes)
    np.testing.assert_allclose(strategy.mean(unchanged), strategy.mean(plain), atol=1e-4)

    improved = OPTIMUM + 0.1 * (genomes - OPTIMUM)
    state = strategy.tell(state, sphere(improved), improved)
    np.testing.assert_array_equal(strategy.best(state), improved[sphere(improved).argmin()])
    assert sphere(strategy.mean(state)) < 0.2 * sphere(strategy.mean(plain))


@every
@given(st.lists(st.lists(st.floats(), min_size=SIZE, max_size=SIZE), min_size=1, max_size=3))
def test_any_losses_keep_the_search_finite_and_the_lowest_as_best(kind, generations):
    strategy, state = begun(kind)
    asked, losses = [], np.array(generations)
    for row in losses:
        asked.extend(np.asarray(strategy.ask(state)[0]))
        state = strategy.tell(state, row)
    valid = np.isfinite(losses.ravel())
    assert state.failures == (~valid).sum()
    assert np.isfinite(strategy.ask(state)[0]).all()
    if valid.any():
        winners = np.array(asked)[losses.ravel() == losses.ravel()[valid].min()]
        assert np.abs(winners - np.asarray(strategy.best(state))).max(1).min() < 1e-5


@every
def test_bad_input_is_named(kind):
    strategy, state = begun(kind)
    with pytest.raises(ValueError, match=r"losses must have shape \(16,\).*\(16, 1\)"):
        strategy.tell(state, np.ones((SIZE, 1)))
    with pytest.raises(ValueError, match=r"genomes must have shape \(16, 6\).*\(16, 5\)"):
        strategy.tell(state, np.ones(SIZE), np.ones((SIZE, 5)))
    with pytest.raises(ValueError, match="NaN"):
        strategy.init(jax.tree.map(lambda leaf: np.full(leaf.shape, np.nan, leaf.dtype), NET), key=0)
    with pytest.raises(ValueError, match="every gene is frozen"):
        strategy.init(NET, key=0, frozen=np.ones(6, bool))
    for options in ({"sigma": 0}, {"sigma": np.nan}, {"bounds": (1, -1)}):
        with pytest.raises(ValueError, match=next(iter(options))):
            kind(**options)


def test_full_covariance_for_a_large_network_is_refused_at_once():
    with pytest.raises(ValueError, match=r"41.*GB.*SepCMAES"):
        CMAES().init(np.zeros(101_770), key=0)


def test_diagonal_covariance_takes_100_000_genes():
    strategy = SepCMAES(population=8, sigma=0.01)
    state = run(strategy, strategy.init(np.ones(100_000), key=0), 20, lambda g: (np.asarray(g, float) ** 2).sum(1))
    assert np.isfinite(strategy.ask(state)[0]).all() and state.reason is None
    assert np.mean(strategy.mean(state)) < 1


@pytest.mark.parametrize(("kind", "genes"), [(OpenES, 6), (OpenES, 40_002), (LowRankES, 6)])
def test_the_gradient_is_that_of_the_paper(kind, genes):
    strategy = kind(population=14, sigma=0.2, optimizer=optax.sgd(0.5))
    state = strategy.init(NET if genes == 6 else jnp.zeros(genes), key=0)
    noise, ranks = np.asarray(strategy.ask(state)[0], float) / 0.2, np.random.default_rng(0).permutation(14)
    np.testing.assert_array_equal(noise[0::2], -noise[1::2])
    gradient = (ranks / 13 - 0.5) @ noise / (14 * 0.2)
    np.testing.assert_allclose(strategy.mean(strategy.tell(state, np.exp(ranks))), -0.5 * gradient, atol=1e-5)


def test_an_optimiser_with_a_line_search_is_refused():
    with pytest.raises(ValueError, match="linesearch=None"):
        run(*begun(OpenES, optimizer=optax.lbfgs()), 1)


@pytest.mark.parametrize("options", [{"base": "best", "weight": 0.8}, {"noisy": True, "weight": 0.8}])
def test_the_other_kinds_of_differential_evolution(options):
    strategy, state = begun(DE, **options)
    assert sphere(strategy.mean(run(strategy, state, 300))) < 0.03


def test_low_rank_noise_has_rank_one():
    strategy, state = begun(LowRankES)
    weights = np.asarray(strategy.ask(state)[0])[:, :4].reshape(SIZE, 2, 2)
    assert (np.linalg.matrix_rank(weights, tol=1e-6) == 1).all()
    with pytest.raises(TypeError, match="pass the network"):
        strategy.init(np.zeros(6), key=0)


@pytest.mark.parametrize("kind", [OpenES, PGPE, SNES])
def test_held_noise_gives_the_step_that_drawing_it_again_does(kind):
    strategy, state = begun(kind)

    def step(strategy, state):
        genomes, _ = strategy.ask(state)
        return genomes, strategy.tell(state, ((genomes - OPTIMUM[None]) ** 2).sum(1)).search

    held, again = jax.jit(lambda state: (step(strategy.drawn(state), state), step(strategy, state)))(state)
    chex.assert_trees_all_close(held, again, rtol=1e-5, atol=1e-7)
    assert np.abs(held[1].mean).max() > 0
