"""Small tasks to teach a threshold network."""

import numpy as np

from jann.core import checks, randomness
from jann.core.randomness import Key
from jann.threshold.patterns import pattern
from jann.threshold.signals import encode

_FUNCTIONS = {"and": "0001", "or": "0111", "xor": "0110", "nand": "1110", "nor": "1000", "xnor": "1001"}

_ALPHABET = {
    "A": ".###./#...#/#####/#...#/#...#",
    "B": "####./#...#/####./#...#/####.",
    "C": ".####/#..../#..../#..../.####",
    "D": "####./#...#/#...#/#...#/####.",
    "E": "#####/#..../####./#..../#####",
    "F": "#####/#..../####./#..../#....",
    "G": ".####/#..../#..##/#...#/.###.",
    "H": "#...#/#...#/#####/#...#/#...#",
    "I": "#####/..#../..#../..#../#####",
    "J": "..###/...#./...#./#..#./.##..",
    "K": "#...#/#..#./###../#..#./#...#",
    "L": "#..../#..../#..../#..../#####",
    "M": "#...#/##.##/#.#.#/#...#/#...#",
    "N": "#...#/##..#/#.#.#/#..##/#...#",
    "O": ".###./#...#/#...#/#...#/.###.",
    "P": "####./#...#/####./#..../#....",
    "Q": ".###./#...#/#.#.#/#..#./.##.#",
    "R": "####./#...#/####./#..#./#...#",
    "S": ".####/#..../.###./....#/####.",
    "T": "#####/..#../..#../..#../..#..",
    "U": "#...#/#...#/#...#/#...#/.###.",
    "V": "#...#/#...#/#...#/.#.#./..#..",
    "W": "#...#/#...#/#.#.#/##.##/#...#",
    "X": "#...#/.#.#./..#../.#.#./#...#",
    "Y": "#...#/.#.#./..#../..#../..#..",
    "Z": "#####/...#./..#../.#.../#####",
}


def truth_table(function: str, signals: str = "bipolar") -> tuple[np.ndarray, np.ndarray]:
    """The inputs ``(rows, inputs)`` and outputs ``(rows, 1)`` of a logical function.

    ``function`` is and, or, xor, nand, nor or xnor, or the outputs for the inputs in counting order:
    ``"0110"`` is xor, and eight digits describe a function of three inputs.
    """
    name = function.strip().lower() if isinstance(function, str) else ""
    digits = _FUNCTIONS.get(name, name)
    inputs = len(digits).bit_length() - 1
    if inputs < 1 or len(digits) != 2**inputs or set(digits) - {"0", "1"}:
        raise ValueError(
            f"function must be {', '.join(_FUNCTIONS)}, or a string of 2, 4, 8, ... zeros and ones, got {function!r}"
        )
    x = np.arange(len(digits))[:, None] >> np.arange(inputs)[::-1] & 1
    return encode(x, signals), encode(np.array(list(digits))[:, None] == "1", signals)


def letters(
    which: str, signals: str = "bipolar", *, copies: int = 1, flips: int = 0, key: Key = None
) -> tuple[np.ndarray, np.ndarray]:
    """Capital letters on a 5x5 grid, ``(rows, 25)``, and outputs ``(rows, letters)`` with one on for each.

    Args:
        which: The letters, such as ``"TLX"``.
        signals: ``"bipolar"`` or ``"binary"``.
        copies: How many times each letter appears.
        flips: How many cells of each copy are flipped, at random.
        key: An int or a JAX key for the flips.
    """
    names = which.upper() if isinstance(which, str) else ""
    if not names or set(names) - set(_ALPHABET) or len(set(names)) < len(names):
        raise ValueError(f"which must be different letters from A to Z, such as 'TLX', got {which!r}")
    if checks.count("flips", flips, 0) > 25:
        raise ValueError(f"flips must be at most 25, the number of cells, got {flips}")
    classes = np.tile(np.arange(len(names)), checks.count("copies", copies))
    clean = np.array([pattern(_ALPHABET[name]) > 0 for name in names])[classes]
    order = randomness.bits(randomness.seed_of(key, "letters"), clean.size).reshape(clean.shape).argsort()
    return encode(clean ^ (order < flips), signals), encode(np.eye(len(names))[classes], signals)
