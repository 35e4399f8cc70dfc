"""What ``train`` and ``evolve`` share: blocks, history, callbacks, the bar, interruptions and errors."""

import os
import signal
import threading
import traceback

import jax
import numpy as np
import optax
import pandas
import pytest

import jann
from jann.compute import spread
from jann.improve import driver
from jann.improve.training import Training
from jann.strategies import GA
from tests.improve.problems import GENOMES, assert_same, bowl, fit, network, noisy_bowl, python_distance

NET = network()
RUNS = {
    "train": lambda steps, **options: jann.train(NET, fit(), optax.adam(0.02), steps=steps, key=0, **options),
    "batches": lambda steps, **options: jann.train(NET, fit(32), optax.adam(0.02), steps=steps, key=0, **options),
    "evolve": lambda steps, **options: jann.evolve(NET, bowl(), GA(16), generations=steps, key=0, **options),
    "noisy": lambda steps, **options: jann.evolve(NET, noisy_bowl(), GA(16), generations=steps, key=0, **options),
}
every = pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)


@every
@pytest.mark.parametrize("options", [{}, {"validation": bowl(0.3), "validate_every": 4}, {"target": 0.2}])
def test_blocks_and_the_bar_change_nothing(run, options, monkeypatch, capsys):
    whole = run(90, **options)
    assert capsys.readouterr() == ("", "")
    assert_same(run(90, callback=id, callback_every=7, **options), whole)
    monkeypatch.setattr(driver, "BLOCK_SECONDS", 0)
    assert_same(run(90, progress=True, **options), whole)
    assert f"{whole.steps}/90" in capsys.readouterr().err


def test_a_slow_population_still_takes_many_steps_in_a_block(monkeypatch):
    def run(**options):
        return jann.train(network(GENOMES), bowl(), optax.adam(0.02), steps=90, key=0, **options)

    singly, blocks, advance = run(callback=id, callback_every=1), [], Training.advance
    monkeypatch.setattr(driver, "BLOCK_SECONDS", 0)
    monkeypatch.setattr(driver, "_FIRST_STEPS", 1)
    monkeypatch.setattr(Training, "advance", lambda *args: blocks.append(args) or advance(*args))
    assert_same(run(), singly)
    assert 1 <= len(blocks) <= 3


@every
def test_history_is_a_table(run):
    result = run(12)
    table = pandas.DataFrame(result.history)
    assert list(table) == ["step", "evaluations", "seconds", "best", "mean", "spread", "validation"]
    assert list(table.step) == list(range(1, 13)) and table.evaluations.iloc[-1] == result.evaluations
    assert table.seconds.is_monotonic_increasing and table.seconds.iloc[-1] <= result.seconds
    assert (table.best <= table["mean"]).all() and table.validation.isna().all()
    assert f"{result.score:.6g}" in repr(result) and "lower is better" in result._repr_html_()


@every
def test_a_callback_sees_the_run_and_stops_it_with_true_alone(run):
    seen = []

    def callback(result):
        seen.append(result)
        return np.True_ if result.steps == 9 else "some text"

    result = run(50, callback=callback, callback_every=3)
    assert [(r.steps, len(r.history["step"]), r.stop) for r in seen] == [(3, 3, None), (6, 6, None), (9, 9, None)]
    assert (result.stop, result.steps, result.score) == ("callback", 9, run(9).score)


def test_a_callback_cannot_edit_the_history():
    with pytest.raises(ValueError, match="read-only"):
        RUNS["evolve"](6, callback=lambda result: result.history["best"].fill(0))


@every
def test_ctrl_c_returns_the_run_so_far_and_saves_it(run, tmp_path):
    timer = threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT))

    def arm(result):
        if result.steps == 50:
            timer.start()

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
    try:
        with pytest.warns(UserWarning, match="interrupted"):
            result = run(10**7, callback=arm, callback_every=50, checkpoint=tmp_path / "run")
    finally:
        timer.join()
        signal.signal(signal.SIGINT, handler)
    assert result.stop == "interrupted" and result.steps >= 50
    assert result.score == pytest.approx(run(result.steps).score, rel=0.05, abs=0.05)
    assert_same(run(result.steps + 20, checkpoint=tmp_path / "run"), run(result.steps + 20))


@pytest.mark.parametrize("calls", [3 * 16 + 5, 4 * 16 + 3], ids=["in a generation", "in the final choice"])
def test_an_error_keeps_its_traceback_and_the_run(calls, tmp_path):
    budget = iter(range(calls))

    def fragile(net, key):
        if next(budget, None) is None:
            raise KeyError("no such level")
        return python_distance(net, key)

    def run(**options):
        return jann.evolve(NET, jann.Loss(fragile, jit=False, draws=2), GA(16), generations=4, key=0, **options)

    with pytest.raises(KeyError, match="no such level") as caught:
        run(checkpoint=tmp_path / "run")
    assert traceback.extract_tb(caught.tb)[-1].name == "fragile"
    kept = caught.value.result
    assert kept.steps == calls // 16 and python_distance(kept.network, None) == pytest.approx(kept.score)
    budget = iter(range((4 - kept.steps) * 16 + 15))  # too few to repeat a generation
    resumed, budget = run(checkpoint=tmp_path / "run"), iter(range(1000))
    assert_same(resumed, run())


@pytest.mark.parametrize("method", ["train", "evolve"])
def test_threads_and_chunks_agree_with_one_piece(method, monkeypatch, tmp_path):
    def run(steps, **options):
        if method == "train":
            return jann.train(network(GENOMES), bowl(), optax.adam(0.02), steps=steps, key=0, **options)
        return jann.evolve(NET, bowl(), GA(16), generations=steps, key=0, **options)

    whole = run(10)
    monkeypatch.setattr(spread, "plan", lambda size, *_, **__: spread.Plan(size, min(size, 2), min(size, 3), None))
    split = run(10)
    np.testing.assert_allclose(split.history["mean"], whole.history["mean"], rtol=1e-5)
    np.testing.assert_allclose(jann.reader(split.network), jann.reader(whole.network), atol=1e-5)
    run(4, checkpoint=tmp_path / "run")
    assert_same(run(10, checkpoint=tmp_path / "run"), split)


def test_a_run_cannot_be_traced():
    with pytest.raises(ValueError, match="outside jit"):
        jax.jit(lambda net: jann.train(net, bowl(), key=0).network)(NET)
