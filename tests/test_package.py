import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest

import jann

ROOT = Path(jann.__file__).parent
# From the bottom up. A part imports only from the levels before its own.
LEVELS = [
    {"core"},
    {"compute"},
    {"metrics", "files", "strategies"},
    {"envs"},
    {"objectives"},
    {"improve"},
    {"threshold"},
    {"export", "plot", "sklearn"},
    {"widget"},
    {"cli"},
]
EXTRAS = {"anywidget", "gymnasium", "gymnax", "matplotlib", "onnx", "pandas", "sklearn", "evosax", "IPython"}

PROBE = """
import json, sys, jax, numpy, optax
before, state = dict(jax.config.values), numpy.random.get_state()[1].tolist()
import jann
changed = [name for name, value in before.items() if jax.config.values[name] != value]
modules = sorted({name.partition(".")[0] for name in sys.modules})
jax.config.update("jax_num_cpu_devices", 3)  # refused once a back end has started
same = state == numpy.random.get_state()[1].tolist()
print(json.dumps({"changed": changed, "modules": modules, "devices": len(jax.devices("cpu")), "same": same}))
"""


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def level(part):
    return next((index for index, parts in enumerate(LEVELS) if part in parts), len(LEVELS))


def test_import_has_no_side_effects():
    found = json.loads(subprocess.run([sys.executable, "-c", PROBE], capture_output=True, check=True).stdout)
    assert found["changed"] == []
    assert found["devices"] == 3
    assert found["same"]
    assert EXTRAS.isdisjoint(found["modules"])


def test_nothing_uses_the_private_parts_of_jax():
    assert [path for path in ROOT.rglob("*.py") if "._src" in path.read_text(encoding="utf-8")] == []


@pytest.mark.parametrize("part", sorted(set().union(*LEVELS[:-1])))
def test_imports_point_downwards(part):
    names = {name for path in (ROOT / part).rglob("*.py") for name in imports(path)}
    assert "jann" not in names
    used = {name.split(".")[1] for name in names if name.startswith("jann.")}
    assert {other for other in used - {part} if level(other) >= level(part)} == set()


def test_strategies_know_nothing_of_objectives():
    names = {name for path in (ROOT / "strategies").rglob("*.py") for name in imports(path)}
    assert not [name for name in names if name.startswith(("jann.objectives", "jann.envs", "jann.metrics"))]


def test_public_names():
    assert all(hasattr(jann, name) for name in jann.__all__)
    assert (ROOT / "py.typed").exists()
    with pytest.raises(AttributeError, match="no attribute 'missing'"):
        _ = jann.missing
