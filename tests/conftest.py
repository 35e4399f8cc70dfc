import gc

import jax
from hypothesis import settings

jax.config.update("jax_numpy_rank_promotion", "raise")
gc.set_threshold(100_000)  # tracing makes many objects, and sweeping them takes a tenth of the time

settings.register_profile("jann", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("jann")


def pytest_terminal_summary(terminalreporter, config):
    """Say what was left out, which pytest itself does not when tests run in parallel."""
    selection = config.getoption("markexpr")
    for marker in config.getini("markers"):
        name = marker.partition(":")[0]
        if f"not {name}" in selection:
            terminalreporter.write_line(f"left out, run with -m {marker}")
