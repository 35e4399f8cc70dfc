"""Objectives in ordinary Python, on executors, and loops that the user owns."""

import concurrent.futures
import contextlib
import multiprocessing
import traceback

import numpy as np
import pytest

import jann
from jann.strategies import CMAES, GA, OpenES
from tests.improve.problems import assert_same, bits, bowl, network, python_distance, python_failure

NET = network()


def threads():
    return concurrent.futures.ThreadPoolExecutor(2)


def processes():
    return concurrent.futures.ProcessPoolExecutor(2, mp_context=multiprocessing.get_context("spawn"))


@contextlib.contextmanager
def dask():
    from distributed import Client, LocalCluster

    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **quiet) as cluster,
        Client(cluster) as client,
    ):
        yield client.get_executor()


def evolved(fn, executor=None):
    return jann.evolve(NET, jann.Loss(fn, jit=False, executor=executor, draws=2), GA(16), generations=4, key=0)


@pytest.mark.parametrize("make", [threads, *(pytest.param(m, marks=pytest.mark.slow) for m in (processes, dask))])
def test_an_executor_changes_nothing_and_passes_errors_on(make):
    with make() as executor:
        assert_same(evolved(python_distance, executor), evolved(python_distance))
        with pytest.raises(KeyError, match="no such level") as caught:
            evolved(python_failure, executor)
    assert "python_failure" in "".join(traceback.format_exception(caught.value))
    np.testing.assert_array_equal(bits(caught.value.result.network), bits(NET))


def test_python_takes_the_same_steps_as_compiled_code():
    compiled = jann.evolve(NET, bowl(), GA(16), generations=4, key=0)
    np.testing.assert_allclose(evolved(python_distance).history["mean"], compiled.history["mean"], rtol=1e-5)


def test_the_best_is_kept_among_scores_that_float32_cannot_tell_apart():
    seen = []

    def offset(net, key):
        seen.append(1e9 + python_distance(net, key))
        return seen[-1]

    # The steps are too long to settle, so the last generation is not the best.
    strategy = OpenES(16, 0.1, learning_rate=1.0)
    result = jann.evolve(NET, jann.Loss(offset, jit=False, noisy=False), strategy, generations=8, key=0)
    assert np.argmin(seen) < 7 * 16 and result.score == pytest.approx(min(seen), rel=0, abs=1e-5)


def distances(pop):
    return ((np.asarray(jann.reader(pop), float) - 0.5) ** 2).sum(1)


def played(run, generations, score=distances):
    while run.generation < generations:
        run.tell(score(run.ask()))
    return run.result


def test_evolution_takes_the_steps_of_evolve_in_either_direction():
    whole = jann.evolve(NET, bowl(), GA(16), generations=10, key=0)
    low = played(jann.Evolution(NET, maximize=False, strategy=GA(16), noisy=False, key=0), 10)
    high = played(
        jann.Evolution(NET, maximize=True, strategy=GA(16), noisy=False, key=0), 10, lambda pop: list(-distances(pop))
    )
    for result, sign in ((low, 1), (high, -1)):
        np.testing.assert_allclose(jann.reader(result.network), jann.reader(whole.network), atol=1e-6)
        np.testing.assert_allclose(sign * result.history["best"], whole.history["best"], rtol=1e-5)
        assert sign * result.score == pytest.approx(whole.score, rel=1e-5)


def test_evolution_never_loses_the_best():
    run = jann.Evolution(NET, maximize=False, strategy=GA(16), key=0)
    best = jann.member(run.ask(), 1)
    run.tell([5, 0, *[np.nan] * 14])
    run.ask()
    run.tell([4, 3, *[8] * 14])
    np.testing.assert_array_equal(bits(run.result.network), bits(best))
    assert (run.result.score, run.result.failures) == (0, 14)


def test_evolution_under_noise_reports_no_luck():
    noise = np.random.default_rng(0)
    run = jann.Evolution(NET, maximize=True, strategy=GA(16), noisy=True, key=0)
    result = played(run, 100, lambda pop: noise.normal(size=pop.population))
    assert result.history["best"].max() > 2.5 and abs(result.score) < 3 * result.standard_error < 1.2


def test_a_population_that_was_asked_for_survives_restarts():
    run, sizes = jann.Evolution(NET, maximize=True, population=8, key=0), set()
    played(run, 70, lambda pop: sizes.add(pop.population) or np.zeros(pop.population))
    assert sizes == {8}


@pytest.mark.parametrize("noisy", [False, True])
def test_evolution_resumes_across_a_restart(noisy, tmp_path):
    def start(**options):
        strategy = CMAES(8, 0.3, max_population=16, patience=3)
        return jann.Evolution(NET, maximize=False, strategy=strategy, noisy=noisy, key=0, **options)

    whole = played(start(), 120)
    assert whole.evaluations > 120 * 8
    for generations in (5, 110):
        played(start(checkpoint=tmp_path / "run"), generations)
    resumed = start(checkpoint=tmp_path / "run")
    assert resumed.generation == 110
    assert_same(played(resumed, 120), whole)


def test_evolution_names_its_misuses():
    with pytest.raises(TypeError, match="maximize"):
        jann.Evolution(NET)
    run = jann.Evolution(NET, maximize=True, strategy=GA(16))
    with pytest.raises(RuntimeError, match=r"run\.ask"):
        run.tell(np.zeros(16))
    assert run.ask() is run.ask()
    with pytest.raises(ValueError, match=r"\(16,\).*\(15,\)"):
        run.tell(np.zeros(15))
    run.tell(np.full(16, np.nan))
    with pytest.raises(ValueError, match="valid score"):
        run.result  # noqa: B018


def test_evolution_finds_out_whether_scores_are_noisy():
    noise = np.random.default_rng(0)
    lucky, steady = (jann.Evolution(NET, maximize=False, strategy=GA(16), key=0) for _ in range(2))
    result = played(lucky, 30, lambda pop: noise.normal(size=16))
    assert lucky.noisy and abs(result.score) < 3 * result.standard_error < 1.2
    result = played(steady, 30)
    assert not steady.noisy
    assert result.score == pytest.approx(distances(jann.stack([result.network]))[0])


def test_evolution_returns_the_centre_once_it_has_found_noise():
    noise, run = np.random.default_rng(0), jann.Evolution(NET, maximize=False, strategy=OpenES(32, 0.3), key=0)
    for _ in range(15):
        run.tell(distances(run.ask()) + 3 * noise.normal(size=32))
    assert run.noisy
    np.testing.assert_allclose(jann.reader(run.result.network), jann.reader(run.ask()).mean(0), atol=1e-5)
