"""Scripts for child processes with several devices. Each prints what it found as JSON."""

import functools
import json
import os
import re
import signal
import sys
from pathlib import Path

import jax
import numpy as np
import optax
from jaxlib import _jax

import jann
from jann.files import container
from jann.strategies import CMAES, GA, LowRankES
from tests.improve.compiled import generations_text
from tests.improve.problems import GENOMES, bowl, fit, network, noisy_bowl


def numbers(result):
    parts = jann.reader(result.network), result.score, result.history["mean"]
    return np.concatenate([np.ravel(part) for part in parts]).tolist()


def evolved(steps, key=0, **options):
    objective = fit(32, standardize=True)
    return numbers(jann.evolve(network(), objective, LowRankES(14, 0.1), generations=steps, key=key, **options))


def trained(steps, genomes=GENOMES, key=0, **options):
    return numbers(jann.train(network(genomes), fit(32), optax.adam(0.02), steps=steps, key=key, **options))


def evaluated(size, **options):
    return jann.evaluate(network(GENOMES[:size]), fit(), **options).tolist()


def four_devices(folder):
    one, found = jax.devices()[:1], {"devices": jax.device_count()}
    with generations_text() as texts:
        evolved(1)
    collectives = r"= (.*?) (all-gather|all-reduce|all-to-all|reduce-scatter|collective-\w+)(?:-start)?\("
    found["exchanged"] = [(re.sub(r"\{.*?\}", "", shape), kind) for shape, kind in re.findall(collectives, texts[0])]

    def restarted(**options):
        flat = jann.Loss(lambda net, key: jann.reader(net)[0].round())
        strategy = CMAES(7, 0.01, max_population=14)
        return numbers(jann.evolve(network(), flat, strategy, generations=33, key=0, **options))

    def refined(**options):
        return numbers(jann.evolve(network(), bowl(), GA(7), refine=2, generations=5, key=0, **options))

    def host(**options):
        objective = jann.Loss(noisy_bowl(1.0, 0.0).fn, 1.0, 0.0, jit=False, draws=2)
        return numbers(jann.evolve(network(GENOMES), objective, generations=2, key=0, **options))

    def controlled(**options):
        control = jann.Control(jann.envs.SwingUp(), episodes=1, steps=10)
        return numbers(jann.evolve(control.create(2, key=0), control, LowRankES(6), generations=3, key=0, **options))

    runs = {"control": controlled, "restart": restarted, "refine": refined, "host": host}
    runs |= {"evaluate 7": lambda **o: evaluated(7, **o), "evaluate 2": lambda **o: evaluated(2, **o)}
    runs |= {"evolve": lambda **o: evolved(8, **o), "train": lambda **o: trained(8, **o)}
    found["pairs"] = {name: (run(), run(devices=one)) for name, run in runs.items()}
    for name, run in {"evolve": evolved, "train": trained}.items():
        run(3, checkpoint=folder / name)
        run(5, checkpoint=folder / name, devices=one)
        found["pairs"][f"resumed {name}"] = run(8, checkpoint=folder / name), found["pairs"][name][1]
    return found


def two_processes(folder, rank, port, doomed):
    address, writes, write = f"127.0.0.1:{port}", [], container.write
    # Gloo would otherwise listen wherever the host's name leads.
    _jax.make_gloo_tcp_collectives = functools.partial(_jax.make_gloo_tcp_collectives, hostname="127.0.0.1")
    jax.distributed.initialize(
        address, 2, int(rank), cluster_detection_method="deactivate", coordinator_bind_address=address
    )
    container.write = lambda path, *rest: writes.append(path.name) or write(path, *rest)
    seen = []

    def watch(result):
        seen.append(result.steps)
        if rank == doomed and result.steps == 5:
            os.kill(os.getpid(), signal.SIGKILL)

    found = {"evolve": evolved(8, checkpoint=folder / "evolve", checkpoint_every=0, callback=watch, progress=True)}
    found |= {"steps": seen, "train": trained(8, checkpoint=folder / "train"), "evaluate": evaluated(7)}
    found |= {"keyless": trained(8, GENOMES[0], None, checkpoint=folder / "one")}
    return found | {"writes": sorted(set(writes))}


if __name__ == "__main__":
    jax.config.update("jax_numpy_rank_promotion", "raise")
    script, folder, *rest = sys.argv[1:]
    found = {"four_devices": four_devices, "two_processes": two_processes}[script](Path(folder), *rest)
    print(json.dumps(found))
