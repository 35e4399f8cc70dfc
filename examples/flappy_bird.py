"""A headless Flappy Bird in plain NumPy, in which a whole population flies at once.

The game owns the loop, so it uses jann.Evolution: ask for a flock, play, and tell how far each bird got.
"""

import argparse
import time

import numpy as np

import jann

# Lengths are in screen heights, and times in frames.
GRAVITY, FLAP = 0.003, 0.027
SPACING, THICKNESS = 36, 8  # frames from one pipe to the next, and to pass through one
GAP = 0.26
BIRDS, GENERATIONS = 200, 50
PIPES, TEST_PIPES = 10, 50


def fly(flock: jann.Network, level: np.random.Generator, pipes: int, timings: list[float]) -> np.ndarray:
    """The frames that each bird survives on one random level. Each forward pass's seconds go to ``timings``."""
    gaps = level.uniform(0.25, 0.75, pipes + 1)
    birds = flock.population or 1
    height, speed, frames, alive = np.full(birds, 0.5), np.zeros(birds), np.zeros(birds), np.ones(birds, bool)
    seen = np.empty((birds, 4), np.float32)
    for frame in range(pipes * SPACING):
        pipe, along = divmod(frame, SPACING)
        seen[:, 0], seen[:, 1] = (gaps[pipe] - height) / GAP, (gaps[pipe + 1] - height) / GAP
        seen[:, 2], seen[:, 3] = speed / FLAP, along / SPACING

        began = time.perf_counter()
        flaps = np.asarray(jann.runner(flock, seen, each=True))[:, 0] > 0.5
        timings.append(time.perf_counter() - began)

        speed = np.where(flaps, FLAP, speed - GRAVITY)
        height += speed
        low, high = (gaps[pipe] - GAP / 2, gaps[pipe] + GAP / 2) if along >= SPACING - THICKNESS else (0, 1)
        alive &= (low < height) & (height < high)
        frames += alive
        if not alive.any():
            break
    return frames


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    levels, timings = np.random.default_rng(seed), list[float]()

    run = jann.Evolution(jann.create(4, 8, 1, key=seed), maximize=True, population=BIRDS, noisy=True, key=seed)
    while run.generation < GENERATIONS:
        frames = fly(run.ask(), levels, PIPES, timings)
        run.tell(frames)
        if run.generation % 10 == 0:
            finishers = np.mean(frames == PIPES * SPACING)
            print(f"generation {run.generation:3}: {frames.mean() / SPACING:4.1f} pipes a bird, {finishers:.0%} finish")

    bird = jann.stack([run.result.network])
    passed = [fly(bird, levels, TEST_PIPES, [])[0] // SPACING for _ in range(10)]
    print(f"the evolved bird: {np.mean(passed):.1f} of {TEST_PIPES} pipes on {len(passed)} new levels")
    print(f"forward pass: {1000 * np.median(timings):.3f} ms for {BIRDS} birds (median of {len(timings):,} frames)")


if __name__ == "__main__":
    main()
