"""Fashion-MNIST at full size: 784-128-10 by gradient, and 784-64-10 by evolution alone.

The data (Xiao, Rasul and Vollgraf 2017, Zalando Research) is Debian's package dataset-fashion-mnist,
or any folder with its four .gz files.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
import optax

import jann

FOLDER = Path("/usr/share/datasets/fashion-mnist")


def load(part: str, folder: Path = FOLDER) -> tuple[np.ndarray, np.ndarray]:
    """Pixels from 0 to 1 and class numbers of the "train" or the "t10k" part."""
    images, labels = (
        gzip.decompress((folder / f"{part}-{kind}-ubyte.gz").read_bytes()) for kind in ("images-idx3", "labels-idx1")
    )
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)
    return pixels / np.float32(255), np.frombuffer(labels, np.uint8, offset=8).astype(np.int32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=FOLDER, help="the folder with the .gz files")
    parser.add_argument("--generations", type=int, default=3000)
    options = parser.parse_args()
    if not options.data.is_dir():
        parser.error(f"{options.data} is missing: apt-get install dataset-fashion-mnist, or pass --data")
    x, y = load("train", options.data)
    test = jann.Supervised(*load("t10k", options.data), metric="accuracy")

    data = jann.Supervised(x, y, batch_size=200)
    optimizer = optax.adam(optax.cosine_decay_schedule(3e-3, 10 * len(x) // 200))
    trained = jann.train(jann.create(784, 128, 10, hidden="relu", key=0), data, optimizer, epochs=10, key=0)
    print(f"gradient:  {jann.evaluate(trained.network, test):.1%} of the test images in {trained.seconds:.1f} s")

    data = jann.Supervised(x, y, batch_size=128)
    strategy = jann.strategies.LowRankES(
        256, sigma=0.02, optimizer=optax.adam(optax.cosine_decay_schedule(5e-3, options.generations))
    )
    evolved = jann.evolve(jann.create(784, 64, 10, key=0), data, strategy, generations=options.generations, key=0)
    print(f"evolution: {jann.evaluate(evolved.network, test):.1%} of the test images in {evolved.seconds:.1f} s")


if __name__ == "__main__":
    main()
