"""The progress bar."""

import contextlib
import sys

from tqdm import tqdm


def bar(show: bool | None, total: int | None, done: int, unit: str) -> contextlib.AbstractContextManager[tqdm | None]:
    """A bar that by default shows in terminals and notebooks, once a run has lasted a second, and not in logs."""
    notebook = "ipykernel" in sys.modules or "marimo" in sys.modules
    if not (notebook or (sys.stderr and sys.stderr.isatty()) if show is None else show):
        return contextlib.nullcontext()
    return tqdm(
        total=total,
        initial=done,
        unit=unit,
        delay=1 if show is None else 0,
        dynamic_ncols=not notebook,
        file=sys.stdout if notebook else sys.stderr,  # notebooks paint stderr red
    )
