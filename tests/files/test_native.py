import dataclasses
import json
import os
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors
from hypothesis import given, settings
from hypothesis import strategies as st

import jann
from jann.core.activations import KNOWN
from jann.files import container, load, save

# Users have files like this one. Never write it again.
VERSION_1 = Path(__file__).with_name("version-1.safetensors")


def described(net):
    return jax.tree.structure(net), [(a.dtype, a.shape, np.asarray(a).tobytes()) for a in jax.tree.leaves(net)]


def wave(z):
    return jnp.cos(z)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("native") / "net.safetensors"


def test_a_version_1_file_opens_for_ever():
    net = load(VERSION_1)
    assert (net.sizes, net.population, net.dtype) == ((2, 3, 2), None, np.float32)
    assert [layer.activation for layer in net] == ["linear", "relu", "htan"]
    assert (net.bounds, net.fixed_biases, net.nonnegative) == (((-2, 0), (2, 10)), True, False)
    assert (8 * jann.reader(net)).tolist() == list(range(17))
    # At (-20, 0) the hidden nodes are relu(12/8, 13/8 - 20/8, 14/8 - 40/8) = (1.5, 0, 0).
    expected = [2 * np.tanh(1.5 * 6 / 8 + 15 / 8), 5 + 5 * np.tanh(1.5 * 7 / 8 + 16 / 8)]
    np.testing.assert_allclose(jann.runner(net, [-20, 0]), expected, rtol=1e-6)


@given(
    layers=st.lists(st.tuples(st.integers(1, 4), st.sampled_from(sorted(KNOWN))), min_size=2, max_size=13),
    population=st.sampled_from([None, 1, 3]),
    dtype=st.sampled_from([np.float32, np.float16, jnp.bfloat16]),
    flags=st.tuples(st.booleans(), st.booleans()),
    bounds=st.none() | st.tuples(st.floats(-1e9, 0), st.floats(0, 1e9)),
)
def test_any_network_keeps_every_bit_and_fact(path, layers, population, dtype, flags, bounds):
    (sizes, names), rng = zip(*layers, strict=True), np.random.default_rng(0)
    output = "htan" if bounds else names[-1]
    net = jann.core.creation.build(sizes, 0, names[1:-1], output, "zeros", dtype, population, bounds)
    net = jax.tree.map(lambda a: np.frombuffer(rng.bytes(a.nbytes), dtype).reshape(a.shape), net)
    net = net.constrain(fixed_biases=flags[0], nonnegative=flags[1])
    save(net, path)
    assert described(loaded := load(path)) == described(net)
    assert all(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(loaded))


def test_any_safetensors_reader_finds_what_the_docs_promise(path):
    net = jann.create(4, 5, 3, key=0, init="original", population=2)
    save(net, path)
    with safetensors.safe_open(path, "np") as file:
        assert sorted(file.keys()) == ["layers.0.weights", "layers.1.biases", "layers.1.weights", "layers.2.biases"]
        np.testing.assert_array_equal(file.get_tensor("layers.1.weights"), net[1].weights)
        assert json.loads(file.metadata()["header"]) == {
            "sizes": [4, 5, 3],
            "population": 2,
            "activations": ["htan", "softmax"],
            "bounds": None,
            "fixed_biases": False,
            "nonnegative": False,
        }


def test_float64_is_never_narrowed_unasked(path):
    with jax.enable_x64(True):
        net = jann.writer(jann.perceptron(1, 1, key=0, dtype=np.float64), [0.1, 1e10])
        save(net, path)
        assert described(load(path)) == described(net)
    with pytest.raises(ValueError, match=r"net\.safetensors: float64 needs.*dtype="):
        load(path)
    assert load(path, dtype="float32")[0].weights.item() == float(np.float32(0.1))
    with pytest.raises(ValueError, match=r"biases of layer 1 hold 10000000000\.0, which is too large for float16"):
        load(path, dtype="float16")
    with pytest.raises(TypeError, match="float type"):
        load(path, dtype=int)


@pytest.mark.parametrize(
    ("function", "name"), [(wave, "wave"), (lambda z: -z, "<lambda>"), (jax.lax.sin, "custom sin")]
)
def test_a_users_function_is_restored_by_name(path, function, name):
    net = jann.create(2, 2, 2, 1, key=0, hidden=function)
    save(net, path)
    with pytest.raises(ValueError, match=f"activations={{'{name}': function}}"):
        load(path)
    assert described(load(path, activations={name: function})) == described(net)
    with pytest.raises(TypeError, match="map names to functions"):
        load(path, activations=function)


def test_refused_saves_leave_the_old_file(tmp_path):
    net, path = jann.create(2, 2, 1, key=0), tmp_path / "NET.SafeTensors"
    save(net, path)
    two_lambdas = net.replace(1, activation=lambda z: z).replace(2, activation=lambda z: -z)
    mixed = jann.Network((net[0], dataclasses.replace(net[1], biases=np.zeros(2, "f2")), net[2]))
    for bad, cause in [
        (two_lambdas, "two different activation functions are named '<lambda>'"),
        (mixed, "biases of layer 1 are float16"),
        (jax.tree.map(lambda a: a > 0, net), "must be floats"),
        (jax.tree.map(lambda a: a[None, None], net), "2 axes, or 3 in a population"),
    ]:
        with pytest.raises(ValueError, match=f"can't save .*NET.*{cause}"):
            save(bad, path)
    with pytest.raises(ValueError, match=r"end in \.safetensors or \.json"):
        save(net, tmp_path / "net.pkl")
    with pytest.raises(TypeError, match="first argument of save must be a jann"):
        save(path, net)
    assert os.listdir(tmp_path) == [path.name]
    assert described(load(path)) == described(net)


def test_other_files_are_named(tmp_path):
    container.write(tmp_path / "run.ckpt", "checkpoint", {}, {})
    with pytest.raises(ValueError, match=r"run\.ckpt: it holds a checkpoint, not a network"):
        load(tmp_path / "run.ckpt")
    with pytest.raises(FileNotFoundError, match=r"absent\.json"):
        load(tmp_path / "absent.json")


@pytest.mark.parametrize(
    ("arrays", "header", "cause"),
    [
        ({}, {"sizes": [2, 10**15, 2]}, r"claims sizes \[2, 1000000000000000, 2\], but its arrays give \[2, 3, 2\]"),
        ({}, {"population": 10**15}, "claims population"),
        ({}, {"sizes": [2, 3]}, "2 sizes and 2 activations"),
        ({}, {"sizes": [2, 3, 2, 2], "activations": ["htan"] * 3}, "'layers.2.weights' is missing"),
        ({"extra": np.ones(1)}, {}, "'extra' is unexpected"),
        ({}, {"activations": ["os.system", "htan"]}, "unknown activation 'os.system'"),
        ({}, {"activations": ["relu", "relu"]}, "bounds scale an htan output"),
        ({}, {"bounds": [0, 10**400]}, "too large"),
        ({}, {"nonnegative": "no"}, "no valid 'nonnegative'"),
        ({"layers.1.weights": np.ones((2, 3), "f4")}, {}, r"weights of layer 1 have shape \(2, 3\)"),
        ({"layers.1.biases": np.float32(1)}, {}, "biases of layer 1 must be an array"),
    ],
)
def test_inconsistent_files_name_the_cause(path, arrays, header, cause):
    good_arrays, good_header = container.read(VERSION_1, "network")
    container.write(path, "network", good_arrays | arrays, good_header | header)
    with pytest.raises(ValueError, match=rf"can't load .*net\.safetensors: .*{cause}"):
        load(path)


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "htan", "x"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["custom", "x"]), inner),
    max_leaves=6,
)


@settings(max_examples=150)
@given(st.sampled_from(["sizes", "population", "activations", "bounds"]), ANY_JSON | st.tuples(ANY_JSON, ANY_JSON))
def test_any_header_gives_the_same_arrays_or_an_error_with_the_name(path, field, value):
    arrays, header = container.read(VERSION_1, "network")
    path.write_bytes(container.encode("network", arrays, header | {field: value}))
    try:
        net = load(path)
    except ValueError as error:
        assert str(error).startswith(f"can't load {path}: ")
    else:
        assert described(net)[1] == described(load(VERSION_1))[1]
