import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import jann
from tests.improve.on_devices import evaluated, evolved, trained
from tests.improve.problems import GENOMES, fit, network


@contextlib.contextmanager
def child(devices, *arguments):
    command = [sys.executable, "-m", "tests.improve.on_devices", *map(str, arguments)]
    env = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], env=env, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def report(process):
    out, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    return json.loads(next(line for line in out.splitlines() if line.startswith("{"))), errors


@pytest.mark.slow
def test_four_devices_agree_with_one_and_exchange_only_scores(tmp_path):
    with child(4, "four_devices", tmp_path) as process:
        found, _ = report(process)
    assert found["devices"] == 4
    for name, (four, one) in found["pairs"].items():
        np.testing.assert_allclose(four, one, rtol=1e-4, atol=1e-5, err_msg=name)
    assert found["exchanged"] == [["f32[4,2,2]", "all-gather"]]  # devices, pairs on each, and their two scores


@contextlib.contextmanager
def pair(folder, doomed):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(child(1, "two_processes", folder, rank, port, doomed)) for rank in range(2)]


@pytest.mark.slow
def test_two_processes_survive_a_kill_and_agree_with_one(tmp_path):
    with pair(tmp_path, doomed=1) as (_, second):
        errors = second.communicate(timeout=300)[1]
        assert second.returncode == -signal.SIGKILL, errors
    with pair(tmp_path, doomed=None) as processes:
        (first, shown), (second, hidden) = map(report, processes)
    assert "8/8" in shown and "8/8" not in hidden
    assert (first.pop("writes"), second.pop("writes")) == (["evolve", "one", "train"], [])
    assert first == second
    assert first["steps"] in ([5, 6, 7, 8], [6, 7, 8])
    for name, alone in {"evolve": evolved(8), "train": trained(8), "evaluate": evaluated(7)}.items():
        np.testing.assert_allclose(first[name], alone, rtol=1e-4, atol=1e-5, err_msg=name)


def test_bad_devices_are_named():
    for devices, message in (([], "list of devices"), ("cpu", "list of devices"), (jax.devices()[:1] * 2, "twice")):
        with pytest.raises((TypeError, ValueError), match=message):
            jann.evaluate(network(GENOMES), fit(), devices=devices)
