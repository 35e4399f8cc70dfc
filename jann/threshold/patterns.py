"""Reading a grid pattern that is typed as text."""

import re
import unicodedata

import numpy as np

from jann.threshold.networks import grid_shape
from jann.threshold.signals import encode

_ON = ("#", "X", "x", "*", "@", "+", "1", "+1", "█", "■", "●", "⬛")
_OFF = (".", "-", "_", "0", "-1", "·", "░", "□", "○", "⬜")
_CELL = re.compile(r"[+-]1|[^\s,;|]")
# Byte-order marks, soft hyphens, zero-width spaces and emoji selectors, which come along when text is pasted.
_INVISIBLE = re.compile("[\ufeff\u00ad\u200b-\u200f\u2060\ufe0e\ufe0f]")
_MINUS_ONE = re.compile("[\u2212\u2013]1")


def pattern(text: str, signals: str = "bipolar", *, grid: tuple[int, int] | None = None) -> np.ndarray:
    """Read a picture of the input grid as one vector of signals, row by row.

    A cell that is on is ``#``, ``X``, ``*``, ``+`` or ``1``; one that is off is ``.``, ``-``, ``_``, ``0`` or ``-1``.
    A new line or ``/`` ends a row. Spaces, commas, semicolons, bars and empty lines don't count.

    Args:
        text: The picture.
        signals: ``"bipolar"`` or ``"binary"``.
        grid: The ``(rows, columns)`` that the picture must have.

    >>> pattern("#.# / .#.", "binary").tolist()
    [1.0, 0.0, 1.0, 0.0, 1.0, 0.0]
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a string, got {type(text).__name__}")
    text = _MINUS_ONE.sub("-1", _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)))
    lines = [line for line in re.sub(r" */ *", "\n", text).splitlines() if _CELL.search(line)]
    rows = [_CELL.findall(line) for line in lines]
    if not rows:
        raise ValueError("the pattern is empty: type # for a cell that is on and . for one that is off")
    _check_marks(rows, lines)
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise ValueError(
                f"row {number} of the pattern has {len(row)} cells, but row 1 has {len(rows[0])}; "
                "type . for every cell that is off"
            )
    if grid is not None and (len(rows), len(rows[0])) != grid_shape(grid):
        raise ValueError(f"the pattern has {len(rows)} rows of {len(rows[0])}, but the grid has {grid[0]} of {grid[1]}")
    return encode(np.isin(rows, _ON).ravel(), signals)


def _check_marks(rows: list[list[str]], lines: list[str]) -> None:
    """Refuse unknown marks, and pictures that can be read in two ways."""
    marks = set().union(*rows)
    if unknown := marks.difference(_ON, _OFF):
        row, cell = next((r, c) for r, row in enumerate(rows) for c, mark in enumerate(row) if mark in unknown)
        raise ValueError(
            f"row {row + 1}, cell {cell + 1} of the pattern is {rows[row][cell]!r}, which is neither "
            f"on ({' '.join(_ON[:8])}) nor off ({' '.join(_OFF[:5])})"
        )
    off = sorted(marks.intersection(_OFF))
    if len(off) > 1:  # such as 1.0, which would be three cells
        raise ValueError(f"the pattern has both {off[0]!r} and {off[1]!r} for off: use one, and write 1.0 as 1")
    spaced = not marks <= {"1", "+1"} and any(len(line.split()) > 1 for line in lines)
    indented = len({len(line) - len(line.lstrip()) for line in lines}) > 1
    if (not off and (spaced or indented)) or any(re.search(r"[,;|]\s*[,;|]", line.rstrip(",; \t")) for line in lines):
        raise ValueError("the gaps in the pattern could be cells or spacing: type . for off, or close the gaps")
