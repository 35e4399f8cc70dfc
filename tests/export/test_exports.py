"""Both exports, run and compared with runner."""

import ctypes
import itertools
import subprocess
import sys

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jann
from jann import export
from jann.core.activations import KNOWN
from jann.core.network import assemble

GCC = ["gcc", "-std=c99", "-pedantic", "-O2", "-Wall", "-Wextra", "-Werror", "-Wconversion", "-Wdouble-promotion"]
EXPORTS = pytest.mark.parametrize("write", [export.c, export.onnx])
_numbers = itertools.count()


def in_onnxruntime(nets, folder):
    def start(net):
        export.onnx(net, folder / "net.onnx")
        onnx.checker.check_model(folder / "net.onnx", full_check=True)
        session = onnxruntime.InferenceSession(folder / "net.onnx", providers=["CPUExecutionProvider"])
        return lambda x: session.run(["output"], {"input": np.asarray(x, np.float32)})[0]

    return [start(net) for net in nets]


def in_c(nets, folder):
    """All the headers go into one file, so they must not clash either."""
    for i, net in enumerate(nets):
        export.c(net, folder / f"net{i}.h", name=f"net{i}")
    (folder / "all.c").write_text("".join(f'#define net{i}_API\n#include "net{i}.h"\n' for i in range(len(nets))))
    library = folder / f"all{next(_numbers)}.so"
    subprocess.run([*GCC, "-shared", "-fPIC", folder / "all.c", "-o", library, "-lm"], check=True)

    def start(function, outputs):
        function.argtypes, function.restype = [np.ctypeslib.ndpointer(np.float32, flags="C")] * 2, None

        def run(x):
            out = np.full((len(x), outputs), 12345, np.float32)
            for row, result in zip(np.array(x, np.float32, order="C"), out, strict=True):
                function(row, result)
            return out

        return run

    return [start(ctypes.CDLL(str(library))[f"net{i}"], net.sizes[-1]) for i, net in enumerate(nets)]


@pytest.fixture(scope="module", params=[pytest.param(in_c, marks=pytest.mark.gcc), in_onnxruntime])
def start(request, tmp_path_factory):
    return lambda *nets: request.param(nets, tmp_path_factory.mktemp("export"))


def random_network(sizes, activations, seed=0):
    rng = np.random.default_rng(seed)
    weights = [rng.normal(0, n**-0.5, (n, m)).astype("f4") for n, m in itertools.pairwise(sizes)]
    return assemble(weights, [rng.normal(0, 0.5, m).astype("f4") for m in sizes[1:]], activations)


def inputs(net, rows=9):
    return np.random.default_rng(1).normal(size=(rows, net.sizes[0])).astype("f4")


@pytest.fixture(scope="module")
def every_activation(start):
    """Sums of (x, x - 0.5, -x) for x = a + b - 1: exact, so ties are ties in any order of adding."""
    weights, biases = np.float32([[1, 1, -1]] * 2), np.float32([-1, -1.5, 1])
    nets = [assemble([weights], [biases], [name]) for name in KNOWN]
    return dict(zip(KNOWN, zip(nets, start(*nets), strict=True), strict=True))


@pytest.mark.parametrize("name", KNOWN)
def test_every_activation_with_ties_and_extremes(every_activation, name):
    net, run = every_activation[name]
    sums = np.r_[np.arange(-8, 8.1, 0.125), 2.0**-20, -(2.0**-20), 20, -20, 80, -80, 710, -710, 1e6, -1e6, np.nan]
    x = np.stack([sums + 0.25, np.full_like(sums, 0.75)], 1)
    tolerance = 0 if KNOWN[name].step else 2e-6
    np.testing.assert_allclose(run(x), jann.runner(net, x), rtol=tolerance, atol=tolerance)
    if KNOWN[name].step:
        assert run([[0.25, 0.75]])[0, 0] == {"heaviside": 1, "threshold": 0, "bipolar": -1}[name]


def test_shapes_from_one_node_to_deep(start):
    nets = [
        random_network([1, 1], ["softmax"]),
        random_network([4, 5, 3], ["htan", "softmax"]),
        random_network([3, 1, 40, 2, 17], ["linear", "softmax", "softmax", "linear"]),
        random_network([5] * (len(KNOWN) + 1), sorted(KNOWN, key=lambda name: not KNOWN[name].step)),
        jann.create(300, 20, 10, key=0, hidden="relu"),
    ]
    for net, run in zip(nets, start(*nets), strict=True):
        expected = jann.runner(net, inputs(net))
        for rows in (0, 1, 9):
            np.testing.assert_allclose(run(inputs(net)[:rows]), expected[:rows], rtol=1e-5, atol=2e-6)


@settings(max_examples=4)
@given(st.lists(st.tuples(st.integers(1, 9), st.sampled_from(sorted(KNOWN.keys() - {"exp"}))), min_size=2, max_size=5))
def test_random_structures(start, layers):
    sizes, names = zip(*layers, strict=True)
    net = random_network(sizes, names[1:])
    np.testing.assert_allclose(start(net)[0](inputs(net)), jann.runner(net, inputs(net)), rtol=1e-5, atol=1e-5)


def test_bounds_are_reached_and_never_passed(start):
    low, high = np.float32([0.1, -300, 5]), np.float32([0.7, 1e-3, 5])
    net = random_network([2, 3], ["htan"]).constrain(bounds=(low, high))
    x = np.r_[inputs(net), 1e4 * inputs(net)]
    out = start(net)[0](x)
    np.testing.assert_allclose(out, jann.runner(net, x), rtol=1e-5, atol=1e-4)
    assert ((low <= out) & (out <= high)).all()
    np.testing.assert_allclose([out.min(0), out.max(0)], [low, high], atol=1e-4)


def test_weights_keep_their_bits_and_narrow_floats_widen(start):
    values = np.random.default_rng(0).normal(size=(1, 70)) * 10.0 ** np.arange(-35, 35)
    nets = [
        assemble([row.astype(dtype)], [np.zeros(row.size, dtype)], ["linear"])
        for dtype, row in (("f4", values), (jnp.bfloat16, values), ("f2", values[:, 32:38]))
    ]
    for net, run in zip(nets, start(*nets), strict=True):
        np.testing.assert_array_equal(run([[1]]), net[0].weights.astype("f4"))


@pytest.mark.gcc
def test_compiled_code_balances_gymnasiums_pendulum(tmp_path):
    # The torque is 2 tanh(-5 sin(angle) - speed), a PD controller that holds the pendulum once it is near the top.
    net = assemble([np.float32([[0], [-5], [-1]])], [np.zeros(1, "f4")], ["htan"]).constrain(bounds=(-2, 2))
    (run,), env = in_c([net], tmp_path), gymnasium.make("Pendulum-v1")
    observation, _ = env.reset(seed=0, options={"x_init": 0.2, "y_init": 0.2})
    observations, actions, total = [], [], 0
    for _ in range(200):
        observations.append(observation)
        actions.append(run([observation])[0])
        assert env.action_space.contains(actions[-1])
        observation, reward, *_ = env.step(actions[-1])
        total += reward
    np.testing.assert_allclose(actions, jann.runner(net, observations), atol=1e-6)
    assert total > -1  # without a torque it falls, and scores below -500


@pytest.mark.gcc
def test_the_header_serves_a_whole_program(tmp_path):
    """Included twice, in two files of which one never calls it, with in and out the same array."""
    net = random_network([3, 3], ["softmax"])
    export.c(net, tmp_path / "net.h")
    assert [line for line in (tmp_path / "net.h").read_text().splitlines() if "include" in line] == [
        "#include <math.h>"
    ]
    (tmp_path / "other.c").write_text('#include "net.h"\n')
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "net.h"\n#include "net.h"\nint main(void) {\n'
        "float v[net_INPUTS] = {1, 2, 3}; net(v, v);\n"
        'for (int j = 0; j < net_OUTPUTS; j++) printf("%.9g ", (double)v[j]);\nreturn 0; }\n'
    )
    subprocess.run([*GCC, "main.c", "other.c", "-o", "main", "-lm"], cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "main"], capture_output=True, check=True).stdout
    np.testing.assert_allclose(list(map(float, printed.split())), jann.runner(net, [1, 2, 3]), rtol=1e-5)


@pytest.mark.gcc
def test_names_that_the_header_uses_inside_are_free(tmp_path):
    names = ["in", "out", "z", "i", "odd", "low", "biases_1", "net", "NET", "Net2"]
    for index, name in enumerate(names):
        export.c(random_network([2, 2], ["htan"]).constrain(bounds=(0, 1)), tmp_path / f"{index}.h", name=name)
    source = "".join(f'#include "{i}.h"\nvoid call{i}(float *v) {{ {name}(v, v); }}\n' for i, name in enumerate(names))
    assert subprocess.run([*GCC, "-fsyntax-only", "-xc", "-"], input=source, text=True, cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    "name", ["", "2x", "my-net", "a b", "net\n", "né", "a(){} */", "int", "main", "tanhf", "y1", "_Net", "NAN", "M_PI"]
)
def test_bad_c_names_are_refused(tmp_path, name):
    with pytest.raises(ValueError, match="C identifier"):
        export.c(random_network([1, 1], ["htan"]), tmp_path / "net.h", name=name)
    assert not list(tmp_path.iterdir())


def test_onnx_versions_and_free_batch_axis(tmp_path):
    export.onnx(random_network([4, 3], ["htan"]), tmp_path / "net.onnx")
    model = onnx.load(tmp_path / "net.onnx")
    assert (model.ir_version, [(o.domain, o.version) for o in model.opset_import]) == (8, [("", 17)])
    ends = [*model.graph.input, *model.graph.output]
    assert [[d.dim_param or d.dim_value for d in end.type.tensor_type.shape.dim] for end in ends] == [
        ["batch", 4],
        ["batch", 3],
    ]


def test_onnx_names_its_extra_and_its_size_limit(tmp_path, monkeypatch):
    huge = assemble([np.broadcast_to(np.float32(0), (30000, 30000))], [np.zeros(30000, "f4")], ["htan"])
    with pytest.raises(ValueError, match="at most 500,000,000"):
        export.onnx(huge, tmp_path / "net.onnx")
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"pip install .*\[onnx\]"):
        export.onnx(random_network([1, 1], ["htan"]), tmp_path / "net.onnx")


@EXPORTS
def test_refusals_name_the_cause_and_keep_the_old_file(tmp_path, write):
    net, path = random_network([2, 2, 1], ["htan", "htan"]), tmp_path / "old"
    path.write_text("old")
    for bad, cause in [
        (jann.stack([net, net]), r"population of 2.*jann\.member"),
        (net.replace(1, activation=jnp.cos), "layer 1's activation is your own function cos"),
        (jax.tree.map(np.float64, net), "float32, but net is float64"),
        (net.replace(1, biases=[0, np.nan]), r"biases of layer 1 must be finite, but hold nan at \[1\]"),
        (net.constrain(bounds=(0, 1e39)), "bounds must fit float32"),
    ]:
        with pytest.raises(ValueError, match=cause):
            write(bad, path)
    with pytest.raises(TypeError, match=r"must be a jann\.Network"):
        write(path, net)
    assert path.read_text() == "old"
