"""How ``evolve`` scales over CPU devices and processes, and its memory on a large network.

``python -m benchmarks.devices`` runs on Linux. Each case runs in fresh processes that are pinned to their cores.
"""

import argparse
import json
import os
import resource
import socket
import statistics
import subprocess
import sys

GENERATIONS = 12


def seconds_a_generation(sizes: tuple[int, ...], population: int, batch: int, generations: int) -> float:
    """The median time of a generation of ``LowRankES``, after the first, which compiles."""
    import numpy as np

    import jann

    rows = np.random.default_rng(0)
    objective = jann.Supervised(rows.normal(size=(1024, sizes[0])), rows.integers(sizes[-1], size=1024), batch)
    strategy = jann.strategies.LowRankES(population)
    result = jann.evolve(jann.create(*sizes, key=0), objective, strategy, generations=generations, key=0)
    return float(np.median(np.diff(result.history["seconds"])))


def work(job: dict) -> None:
    """One process of a case. It prints its seconds a generation and its peak memory in bytes."""
    os.sched_setaffinity(0, job["cores"])  # before JAX starts its threads
    import jax

    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", job["devices"])
    if job["processes"] > 1:
        options = {"cluster_detection_method": "deactivate", "coordinator_bind_address": job["address"]}
        jax.distributed.initialize(job["address"], job["processes"], job["rank"], **options)
    seconds = seconds_a_generation(*job["task"])
    print(json.dumps([seconds, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss]))


def measure(task: tuple, cores: list[list[int]], devices: int) -> tuple[float, float]:
    """Seconds a generation and peak bytes, with a process on each list of cores."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    shared = {"task": task, "devices": devices, "processes": len(cores), "address": address}
    jobs = [json.dumps(shared | {"rank": rank, "cores": own}) for rank, own in enumerate(cores)]
    command = [sys.executable, "-m", "benchmarks.devices", "--job"]
    children = [subprocess.Popen([*command, job], stdout=subprocess.PIPE, text=True) for job in jobs]
    seconds, peaks = zip(*(json.loads(child.communicate()[0].splitlines()[-1]) for child in children), strict=True)
    return statistics.mean(seconds), max(peaks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="time a million parameters instead")
    parser.add_argument("--job", type=json.loads, help=argparse.SUPPRESS)
    options, cores = parser.parse_args(), sorted(os.sched_getaffinity(0))
    if options.job:
        return work(options.job)
    if options.large:
        # With a batch of one row, little is left but drawing the noise and updating the centre.
        for batch in (64, 1):
            seconds, peak = measure(((784, 1260, 10), 4096, batch, 5), [cores], 1)
            print(f"784-1260-10, population 4,096, batch {batch}: {seconds:.3f} s a generation, {peak / 1e9:.2f} GB")
        return None
    layouts = [([cores[:1]], 1), ([cores], 1), ([cores], len(cores)), ([[core] for core in cores], 1)]
    print("| Cores | Processes | Devices | ms a generation | Speed-up |\n|---|---|---|---|---|")
    times = []
    for places, devices in layouts:
        times.append(measure(((784, 64, 10), 4096, 256, GENERATIONS), places, devices)[0])
        counts = f"{sum(map(len, places))} | {len(places)} | {len(places) * devices}"
        print(f"| {counts} | {1000 * times[-1]:.0f} | {times[0] / times[-1]:.2f} |", flush=True)
    return None


if __name__ == "__main__":
    main()
