import gc
import os

import jax
import pytest
from hypothesis import settings

from jann.core.hardware import on_cpu

jax.config.update("jax_numpy_rank_promotion", "raise")
gc.set_threshold(100_000)  # tracing makes many objects, and sweeping them takes a tenth of the time

settings.register_profile("jann", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("jann")

# The tuned code, and whole programs that run for long. Other tests spend their time compiling.
OPTIMISED = {"compute", "core", "envs", "metrics", "objectives", "cli", "test_docs.py", "test_examples.py"}


@pytest.fixture(autouse=True, scope="module")
def quick_compiles(request):
    """Skip LLVM's optimisations, here and in child processes, unless they are part of what is tested."""
    quick = on_cpu() and request.path.relative_to(request.config.rootpath).parts[1] not in OPTIMISED
    if quick != jax.config.values["jax_disable_most_optimizations"]:
        jax.config.update("jax_disable_most_optimizations", quick)
        os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = str(quick)
        jax.clear_caches()  # the two ways round differently, and some tests compare bits


def pytest_terminal_summary(terminalreporter, config):
    """Say what was left out, which pytest itself does not when tests run in parallel."""
    selection = config.getoption("markexpr")
    for marker in config.getini("markers"):
        name = marker.partition(":")[0]
        if f"not {name}" in selection:
            terminalreporter.write_line(f"left out, run with -m {marker}")
