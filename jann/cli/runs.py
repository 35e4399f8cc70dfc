"""What the demos share."""

import warnings
from collections.abc import Callable
from typing import Any

from jann.improve.result import Result


def finished(improve: Callable[..., Result], *args: Any, **options: Any) -> Result:
    """``train`` or ``evolve``, except that Ctrl+C ends the command, not just that run."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "interrupted after")
        result = improve(*args, **options)
    if result.stop == "interrupted":
        raise KeyboardInterrupt
    return result
