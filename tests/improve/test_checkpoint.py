import errno
import os
import shutil
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jann
from jann.strategies import CMAES, GA, OpenES
from tests.improve.problems import GENOMES, Y, assert_same, bits, bowl, distance, fit, network, noisy_bowl

NET = network()


def duel(a, b, key):
    return jnp.tanh(distance(b, key, 0.5) - distance(a, key, 0.5))


def trained(steps, net=NET, objective=None, optimizer=None, key=0, **options):
    return jann.train(net, objective or fit(32), optimizer or optax.adam(0.02), steps=steps, key=key, **options)


def evolved(steps, net=NET, objective=None, strategy=None, key=0, **options):
    return jann.evolve(net, objective or bowl(), strategy or GA(16), generations=steps, key=key, **options)


def controlled(steps, **options):
    control = jann.Control(jann.envs.SwingUp(), episodes=1, steps=20)
    return evolved(steps, control.create(2, key=0), control, **options)


RUNS = {
    "train": trained,
    "validation": lambda steps, **options: trained(steps, validation=bowl(), validate_every=3, patience=30, **options),
    "population": lambda steps, **options: trained(steps, network(GENOMES), **options),
    "noise": lambda steps, **options: evolved(steps, objective=noisy_bowl(), **options),
    "restart": lambda steps, **options: evolved(steps, strategy=CMAES(8, max_population=16, patience=3), **options),
    "champions": lambda steps, **options: evolved(steps, objective=jann.Tournament(duel, every=4), **options),
    "scaling": controlled,
}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_in_parts_is_the_same_run(name, tmp_path):
    run, path, steps = RUNS[name], tmp_path / "run.ckpt", []
    whole = run(150)
    assert name != "restart" or whole.history["evaluations"][129] > 130 * 8
    for part in (0, 5, 37, 130):
        run(part, checkpoint=path)
    assert_same(run(150, checkpoint=path, callback=lambda r: steps.append(r.steps), callback_every=10), whole)
    assert steps == [step for step in (140, 150) if step <= whole.steps]
    saved = path.read_bytes()
    assert_same(run(150, checkpoint=path), whole)
    assert path.read_bytes() == saved and os.listdir(tmp_path) == ["run.ckpt"]


def test_a_script_without_keys_resumes_its_own_run(tmp_path):
    evolved(5, checkpoint=tmp_path / "run")
    assert_same(evolved(10, network(GENOMES[1]), key=None, checkpoint=tmp_path / "run"), evolved(10))


def shifted(goal):
    return jann.Loss(lambda net, key: distance(net, key, goal))


OTHERS = {
    "network": (trained, {}, {"net": jann.create(3, 5, 1, output="linear", key=0)}),
    "other weights": (trained, {}, {"net": network(GENOMES[1])}),
    "key": (trained, {}, {"key": 1}),
    "data": (trained, {}, {"objective": fit(32, Y + (np.arange(150) == 149)[:, None] * 1e-3)}),
    "batch_size": (trained, {}, {"objective": fit(16)}),
    "frozen": (trained, {}, {"frozen": lambda net: net[0]}),
    "validation": (trained, {"validation": bowl()}, {}),
    "optimizer": (trained, {}, {"optimizer": optax.adam(0.021)}),
    "optimizer does": (trained, {}, {"optimizer": optax.adamw(0.02)}),
    "optimizer does something": (trained, {}, {"optimizer": optax.adam(optax.linear_schedule(0.02, 0, 1, 500))}),
    "strategy": (evolved, {}, {"strategy": GA(16, 0.2)}),
    "strategy is": (evolved, {}, {"strategy": GA(16, bounds=(-9, 9))}),
    "its optimizer": (
        evolved,
        {"strategy": OpenES(16, 0.1, optax.sgd(1))},
        {"strategy": OpenES(16, 0.1, optax.sgd(2))},
    ),
    "objective does": (evolved, {"objective": shifted(1.0)}, {"objective": shifted(2.0)}),
    "refinement": (evolved, {}, {"refine": 1}),
}


@pytest.mark.parametrize("difference", OTHERS)
def test_another_run_is_refused_and_the_file_untouched(difference, tmp_path):
    (run, first, second), path = OTHERS[difference], tmp_path / "run"
    run(0, checkpoint=path, **first)
    saved = path.read_bytes()
    with pytest.raises(ValueError, match=f"different run: .*{difference}"):
        run(5, checkpoint=path, **second)
    assert path.read_bytes() == saved


def test_other_files_are_refused_and_untouched(tmp_path):
    trained(3, checkpoint=tmp_path / "train")
    jann.save(NET, tmp_path / "net.safetensors")
    evolved(3, checkpoint=tmp_path / "cut")
    (tmp_path / "cut").write_bytes((tmp_path / "cut").read_bytes()[:-1])
    for name, message in {"train": "method", "net.safetensors": "not a checkpoint", "cut": "truncated"}.items():
        saved = (tmp_path / name).read_bytes()
        with pytest.raises(ValueError, match=message):
            evolved(5, checkpoint=tmp_path / name)
        assert (tmp_path / name).read_bytes() == saved


def test_a_bad_path_fails_before_any_work(tmp_path):
    with pytest.raises(OSError, match="does not exist") as caught:
        evolved(5, checkpoint=tmp_path / "missing" / "run")
    assert caught.value.result.steps == 0


@pytest.mark.parametrize(("every", "reached"), [(0, 6), (1000, 10)], ids=["on the way", "at the end"])
def test_a_full_disk_leaves_the_last_checkpoint_and_the_result(every, reached, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "run"
    evolved(5, checkpoint=path)
    saved = path.read_bytes()
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space") as caught:
        patch.setattr(os, "fsync", full)
        evolved(10, checkpoint=path, checkpoint_every=every, callback=lambda result: None)  # in single steps
    assert path.read_bytes() == saved and os.listdir(tmp_path) == ["run"]
    np.testing.assert_array_equal(bits(caught.value.result.network), bits(evolved(reached).network))
    assert_same(evolved(10, checkpoint=path), evolved(10))


# Each file holds the first 5 steps of its run. They are never to be written again.
VERSION_1 = {
    "train": lambda steps, **options: trained(steps, validation=bowl(), validate_every=2, **options),
    "evolve": lambda steps, **options: evolved(steps, strategy=OpenES(16, 0.1, learning_rate=0.025), **options),
    "cmaes": lambda steps, **options: evolved(steps, strategy=jann.strategies.CMAES(16, 0.3), **options),
}


@pytest.mark.parametrize("name", VERSION_1)
def test_version_1_resumes_for_ever(name, tmp_path):
    path, steps = shutil.copy(Path(__file__).with_name(f"version-1-{name}.safetensors"), tmp_path), []
    resumed = VERSION_1[name](10, checkpoint=path, callback=lambda r: steps.append(r.steps), callback_every=1)
    assert steps == [6, 7, 8, 9, 10]
    # Rounding differs between machines and releases of JAX.
    np.testing.assert_allclose(resumed.history["mean"], VERSION_1[name](10).history["mean"], rtol=1e-4)
