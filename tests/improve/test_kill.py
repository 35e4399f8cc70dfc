import multiprocessing
import signal
import time

import jax
import numpy as np
import optax
import pytest

import jann
from tests.improve.problems import assert_same, fit, network, noisy_bowl


def trained(steps, **options):
    return jann.train(network(), fit(32), optax.adam(0.02), steps=steps, key=0, **options)


def evolved(steps, **options):
    return jann.evolve(network(), noisy_bowl(), jann.strategies.GA(16), generations=steps, key=0, **options)


def until_killed(run, folder, pipe):
    """Save every few steps, so that most of the time is spent writing."""
    jax.config.update("jax_compilation_cache_dir", str(folder / "cache"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    options = {"callback": lambda result: pipe.send(result.steps), "callback_every": 3}
    run(10**8, checkpoint=folder / "run", checkpoint_every=0, **options)


@pytest.mark.slow
@pytest.mark.parametrize("run", [trained, evolved])
def test_25_kills_at_random_moments_change_nothing(run, tmp_path):
    # The server imports JAX once, and never starts a back end, so it is safe to fork.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["jann", __name__])
    reached = 0
    for delay in np.random.default_rng(0).uniform(0, 0.03, 25):
        reader, writer = context.Pipe(duplex=False)
        child = context.Process(target=until_killed, args=(run, tmp_path, writer))
        child.start()
        writer.close()
        try:
            assert reader.recv() >= reached  # it lost nothing that it had saved
            reached = reader.recv()
            time.sleep(delay)
        finally:
            child.kill()
            child.join()
        assert child.exitcode == -signal.SIGKILL
    steps = reached + 1000
    assert_same(run(steps, checkpoint=tmp_path / "run"), run(steps))
